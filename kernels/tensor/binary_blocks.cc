// The binary functions, and the copies that share their loop.
#include <cstring>

#include "kernels/tensor/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/binary_blocks.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/functions-inl.h"
#include "kernels/tensor/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

template <Binary kFunction, class Stored>
void binary_block(const tensor::Block& block) {
  using Lane = Compute<Stored>;
  map_block<Stored, Lane, 2, kAvx512 ? 4 : 2>(
      block, [](auto x, auto y) KERNELS_LAMBDA { return evaluate<kFunction>(Tag<Lane>(), x, y); });
}

template <class Stored, int... kFunction>
tensor::BlockKernel binary_block_for(Binary function,
                                     std::integer_sequence<int, kFunction...> /*all*/) {
  static constexpr tensor::BlockKernel kKernels[] = {
      binary_block<static_cast<Binary>(kFunction), Stored>...};
  return kKernels[static_cast<int>(function)];
}

template <class Bits>
void copy_block(const tensor::Block& block) {
  // Beyond the first cache, the C library's string instructions write without reading first.
  if (!block.stream && block.columns * sizeof(Bits) >= 24 << 10) {
    for (int64_t row = 0; row < block.rows; ++row) {
      std::memmove(static_cast<Bits*>(block.out) + row * block.out_stride,
                   static_cast<const Bits*>(block.inputs[0].data) + row * block.inputs[0].stride,
                   block.columns * sizeof(Bits));
    }
    return;
  }
  map_block<Bits, Bits, 1, 2>(block, [](auto x, auto /*alpha*/) KERNELS_LAMBDA { return x; });
}

tensor::BlockKernel copy_block_for(int64_t size) {
  return size == 2 ? copy_block<uint16_t> : size == 4 ? copy_block<uint32_t> : copy_block<uint64_t>;
}

template <class Unit>
void join_units(std::array<const void*, 2> inputs, std::array<int64_t, 2> bytes, int64_t rows,
                void* out, bool stream) {
  const Tag<Unit> d;
  const bool bypass = stream && (bytes[0] | bytes[1] | reinterpret_cast<uintptr_t>(out)) % 64 == 0;
  std::array from = {static_cast<const Unit*>(inputs[0]), static_cast<const Unit*>(inputs[1])};
  auto* to = static_cast<Unit*>(out);
  for (int64_t row = 0; row < rows; ++row) {
    unroll<2>([&](auto input) KERNELS_LAMBDA {
      const int64_t count = bytes[input] / sizeof(Unit);
      // A tail is a whole vector that overlaps the one before it, where the row has one.
      int64_t at = 0;
      for (; bypass && at < count; at += kLanes<Unit>)
        hn::Stream(load(d, from[input] + at), d, to + at);
      for (; at + kLanes<Unit> <= count; at += kLanes<Unit>)
        store(load(d, from[input] + at), d, to + at);
      if (count < kLanes<Unit>) {
        store(load(d, from[input], count), d, to, count);
      } else if (at < count) {
        store(load(d, from[input] + count - kLanes<Unit>), d, to + count - kLanes<Unit>);
      }
      from[input] += count;
      to += count;
    });
  }
}

template <class Stored>
void narrow_run(const float* from, int64_t count, void* to) {
  const Tag<float> d;
  for (int64_t at = 0; at < count; at += kLanes<float>) {
    const int64_t here = std::min<int64_t>(kLanes<float>, count - at);
    store(load(d, from + at, here), d, static_cast<Stored*>(to) + at, here);
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::tensor {

BlockKernel binary_kernel(Isa isa, Binary function, DType dtype) {
  constexpr auto kAll = std::make_integer_sequence<int, static_cast<int>(Binary::gate) + 1>();
  require(function >= Binary::add && function <= Binary::gate,
          "apply: there is no binary function ", static_cast<int>(function));
  return visit_floating(dtype, [&]<class T>(T /*zero*/) {
    return KERNELS_FOR_ISA(isa, binary_block_for<T>(function, kAll));
  });
}

BlockKernel copy_kernel(Isa isa, int64_t element_size) {
  return KERNELS_FOR_ISA(isa, copy_block_for(element_size));
}

void join_rows(Isa isa, std::array<const void*, 2> inputs, std::array<int64_t, 2> bytes,
               int64_t rows, void* out, bool stream) {
  // AVX2 has masks for 32-bit lanes only.
  const bool words = (bytes[0] | bytes[1] | reinterpret_cast<uintptr_t>(inputs[0]) |
                      reinterpret_cast<uintptr_t>(inputs[1]) | reinterpret_cast<uintptr_t>(out)) %
                         4 ==
                     0;
  if (words) return KERNELS_FOR_ISA(isa, join_units<uint32_t>(inputs, bytes, rows, out, stream));
  KERNELS_FOR_ISA(isa, join_units<uint16_t>(inputs, bytes, rows, out, stream));
}

void narrow_floats(Isa isa, const float* from, int64_t count, DType dtype, void* to) {
  if (dtype == DType::f16) return KERNELS_FOR_ISA(isa, narrow_run<Float16>(from, count, to));
  KERNELS_FOR_ISA(isa, narrow_run<BFloat16>(from, count, to));
}

}  // namespace kernels::tensor
#endif
