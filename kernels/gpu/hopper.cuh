// What the kernels for Hopper share. In each, one thread has the copy engine fill a ring of slots
// in shared memory, and groups of four warps multiply from there.
#pragma once

#include "kernels/gpu/tile.cuh"

#if defined(KERNELS_GPU_HOPPER_INSTRUCTIONS)
#include KERNELS_GPU_HOPPER_INSTRUCTIONS
#else
#include "kernels/gpu/hopper_instructions.cuh"
#endif

namespace kernels::gpu::hopper {

inline constexpr int kBarrierBytes = 8;

/// The depth of one product, in bytes.
inline constexpr int kStepBytes = 32;

/// A warp's rows of its group's result.
template <class T, int kColumns>
using GroupTile = WarpTile<T, Math::tensor, kWarpRows, kColumns, true, true>;

template <class Tile>
KERNELS_DEVICE void pin_all(Tile& tile) {
#pragma unroll
  for (auto& row : tile.values) {
#pragma unroll
    for (float& value : row) pin(value);
  }
}

/// The same in all of a warp, and known to the compiler to be so.
KERNELS_DEVICE int group_index() {
  return shuffle(static_cast<int>(threadIdx.x) / kGroupThreads, 0);
}

/// Describes step `step` of an operand whose panels are kPanelBytes apart. Along the depth, a line
/// is a row or a column of the result; across it, a line is one depth.
template <bool kAlongDepth, int kPanelBytes>
KERNELS_DEVICE uint64_t describe(uint32_t tile, int step) {
  constexpr int kSteps = kLineBytes / kStepBytes;
  constexpr uint64_t kSwizzled = uint64_t{1} << 62;
  constexpr uint64_t kEightLines = uint64_t{8 * kLineBytes / 16} << 32;
  const uint32_t offset = kAlongDepth ? step / kSteps * kPanelBytes + step % kSteps * kStepBytes
                                      : step * 16 * kLineBytes;
  // In a cluster, an address also has its block's rank.
  return kSwizzled | kEightLines |
         ((tile & 0x3FFFF) / 16 + (offset / 16 + (kPanelBytes / 16 << 16)));
}

/// One side's place in a ring. Each slot has a barrier that says it is full, and one that it is
/// free.
class Ring {
 public:
  static constexpr int bytes_for(int slots) { return 2 * slots * kBarrierBytes; }

  KERNELS_DEVICE Ring(uint32_t barriers, int slots) : barriers_(barriers), slots_(slots) {}

  KERNELS_DEVICE void init(int readers) const {
    for (Ring ring = *this; ring.parity_ == 0; ring.advance()) {
      init_barrier(ring.full(), 1);
      init_barrier(ring.free(), readers);
    }
  }

  KERNELS_DEVICE int slot() const { return slot_; }
  KERNELS_DEVICE uint32_t full() const { return barriers_ + bytes_for(slot_); }
  KERNELS_DEVICE uint32_t free() const { return full() + kBarrierBytes; }

  KERNELS_DEVICE void await_full() const { await(full(), parity_); }
  KERNELS_DEVICE void await_free() const { await(free(), parity_ ^ 1); }

  KERNELS_DEVICE void advance() {
    if (++slot_ < slots_) return;
    slot_ = 0;
    parity_ ^= 1;
  }

 private:
  uint32_t barriers_;
  int slots_;
  int slot_ = 0;
  int parity_ = 0;
};

/// Writes a warp's results through its staging area, a panel at a time, while the warp goes on.
class PanelWriter {
 public:
  KERNELS_DEVICE explicit PanelWriter(uint32_t staging) : staging_(staging) {}

  template <class T, int kColumns>
  KERNELS_DEVICE void write(const GroupTile<T, kColumns>& tile, const TensorMap& map, int place,
                            int line, int matrix) {
    using Tile = GroupTile<T, kColumns>;
    constexpr int kWidth = kLineBytes / sizeof(T);
#pragma unroll
    for (int first = 0; first < kColumns; first += kWidth) {
      const uint32_t panel = staging_ + turn_;
      turn_ ^= kWarpStagingBytes / 2;
      if (lane_index() == 0) await_stores<1>();
      sync_warp();
#pragma unroll
      for (int r = 0; r < Tile::kRows; ++r) {
#pragma unroll
        for (int c = 0; c < kWidth / 4; c += 2) {
          const float* const pair = &tile.values[r][first / 4 + c];
          const int within = (Tile::column(c) * sizeof(T)) ^ (Tile::row(0) * kVectorBytes);
          store(shared_at<T>(panel + Tile::row(r) * kLineBytes + within),
                narrow<T>(Pack<float, 2>{pair[0], pair[1]}));
        }
      }
      publish_shared();
      sync_warp();
      if (lane_index() == 0) store_panel(panel, map, place + first, line, matrix);
    }
  }

  /// Before the block gives up its shared memory.
  KERNELS_DEVICE static void finish() {
    if (lane_index() == 0) await_stores<0>();
  }

 private:
  uint32_t staging_;
  uint32_t turn_ = 0;
};

}  // namespace kernels::gpu::hopper
