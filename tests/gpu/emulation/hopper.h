// The functions of kernels/gpu/hopper_instructions.cuh, acted out from the PTX manual. A load lands
// as soon as it is started, and a product or a store reads only when it is awaited, so that giving
// up a slot too early gives a wrong result. There are no clusters.
#pragma once

#include "kernels/gpu/hopper.h"
#include "tests/gpu/emulation/threads.h"

#define KERNELS_MAPS

namespace emulation {

struct Product {
  kernels::DType dtype;
  /// The lane's two rows, one after the other.
  float* sums;
  int columns;
  /// If null, `left` describes that operand.
  const uint32_t* left_words;
  uint64_t left;
  uint64_t right;
  bool left_across;
  bool right_across;
  bool adds;
};

void start_product(const Product& product);

}  // namespace emulation

namespace kernels::gpu::hopper {

inline constexpr bool kHasPairs = false;

inline uint32_t shared_base() { return 0; }
template <class T>
T* shared_at(uint32_t address) {
  return reinterpret_cast<T*>(static_cast<char*>(emulation::dynamic_shared()) + address);
}

template <int kRegisters>
void shrink_registers() {}
template <int kRegisters>
void grow_registers() {}

void init_barrier(uint32_t barrier, int count);
inline void publish_barriers(bool /*paired*/) { emulation::barrier(0); }
void arrive_expecting(uint32_t barrier, int bytes);
inline void arrive(uint32_t barrier) { arrive_expecting(barrier, 0); }
inline void arrive_in(uint32_t barrier, int /*rank*/) { arrive(barrier); }
void await(uint32_t barrier, int parity);

inline void prefetch_map(const TensorMap& /*map*/) {}
void load_panel(uint32_t panel, const TensorMap& map, int place, int line, int matrix,
                uint32_t barrier, bool to_pair = false);
void store_panel(uint32_t panel, const TensorMap& map, int place, int line, int matrix);
template <int kPending>
void await_stores() {
  emulation::await(emulation::Queue::stores, kPending);
}
inline void publish_shared() {}

/// The warp meets at each of these.
inline void begin_products() { emulation::gather('\0'); }
inline void commit_products() { emulation::commit(emulation::Queue::products); }
template <int kPending>
void await_products() {
  emulation::await(emulation::Queue::products, kPending);
  emulation::gather('\0');
}
inline void pin(float& /*value*/) {}

template <class T, bool kLeftAcross, bool kRightAcross, int kColumns>
void start_product(float (&sums)[2][kColumns], uint64_t left, uint64_t right, bool adds) {
  emulation::start_product({dtype_of<T>(), reinterpret_cast<float*>(&sums), kColumns, nullptr, left,
                            right, kLeftAcross, kRightAcross, adds});
}

template <class T, bool kRightAcross, int kColumns>
void start_product(float (&sums)[2][kColumns], const uint32_t (&left)[4], uint64_t right,
                   bool adds) {
  emulation::start_product({dtype_of<T>(), reinterpret_cast<float*>(&sums), kColumns, left, 0,
                            right, false, kRightAcross, adds});
}

}  // namespace kernels::gpu::hopper
