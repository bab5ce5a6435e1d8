// Prefill on Hopper's warpgroups. A block stays on its multiprocessor and draws part after part.
// While a group takes the softmax of one tile of scores, its own sum over the last tile's values
// runs in the background, and then the next group's products.
#include "kernels/gpu/attention_hidden.cuh"
#include "kernels/gpu/attention_softmax.cuh"

#if defined(KERNELS_GPU_HOPPER)
#include "kernels/gpu/hopper.cuh"

namespace kernels::gpu::attend {
namespace {

using namespace hopper;

/// kGroups take 64 queries each, and kKeys keys at a time. Heads are filled up to kWidth.
template <class T, int kWidth, int kGroups, int kKeys>
class HopperBlock {
 public:
  static constexpr int kThreads = (kGroups + 1) * kGroupThreads;
  static constexpr int kRows = kGroups * kGroupRows;
  static constexpr int kWarps = kGroups * kGroupWarps;
  static constexpr int kPanelWidth = kLineBytes / sizeof(T);
  static constexpr int kPanels = kWidth / kPanelWidth;
  static constexpr int kQueryPanelBytes = kRows * kLineBytes;
  static constexpr int kKeyPanelBytes = kKeys * kLineBytes;
  static constexpr int kSlotBytes = kPanels * kKeyPanelBytes;
  static constexpr int kSlots = 2;

  // Places in shared memory, after the queries.
  static constexpr int kKeysAt = kPanels * kQueryPanelBytes;
  static constexpr int kValuesAt = kKeysAt + kSlots * kSlotBytes;
  static constexpr int kStagingAt = kValuesAt + kSlots * kSlotBytes;
  static constexpr int kRingsAt = kStagingAt + kWarps * kWarpStagingBytes;
  static constexpr int kTurnsAt = kRingsAt + Ring::bytes_for(2 * kSlots + 1);
  static constexpr int kCleanAt = kTurnsAt + kGroups * kBarrierBytes;
  static constexpr int kPartsAt = kCleanAt + kGroups * kBarrierBytes;
  static constexpr int kSharedBytes = kPartsAt + 2 * sizeof(Part);

  KERNELS_DEVICE HopperBlock(const HopperFlash& work, const Flash& flash)
      : work_(work),
        flash_(flash),
        keys_(at(kRingsAt), kSlots),
        values_(at(kRingsAt + Ring::bytes_for(kSlots)), kSlots),
        queries_(at(kRingsAt + Ring::bytes_for(2 * kSlots)), 1) {}

  KERNELS_DEVICE void run() {
    if (threadIdx.x == 0) {
      prefetch_map(work_.q);
      prefetch_map(work_.k);
      prefetch_map(work_.v);
      keys_.init(kWarps);
      values_.init(kWarps);
      queries_.init(kWarps);
      for (int group = 0; group < kGroups; ++group) {
        init_barrier(at(kTurnsAt + group * kBarrierBytes), kGroupWarps);
        init_barrier(at(kCleanAt + group * kBarrierBytes), kGroupThreads);
      }
    }
    publish_barriers(false);
    await_earlier_kernels();
    if (const int group = group_index(); group == 0) {
      shrink_registers<kGroups == 2 ? 40 : 32>();
      if (threadIdx.x == 0) fetch();
    } else {
      grow_registers<kGroups == 2 ? 232 : 160>();
      group_ = group - 1;
      answer();
    }
  }

 private:
  using Scores = GroupTile<T, kKeys>;
  using Sums = GroupTile<T, kWidth>;
  using Weights = uint32_t[kKeys / 16][4];

  static KERNELS_DEVICE uint32_t at(int offset) { return shared_base() + offset; }
  static KERNELS_DEVICE Part& kept(int count) { return shared_at<Part>(at(kPartsAt))[count % 2]; }

  /// Keys are taken from the last tile down, so that the masked ones come first. A part whose
  /// queries see nothing still takes a tile.
  static KERNELS_DEVICE int last_tile(const Part& part) {
    return max(part.end_key - 1, 0) / kKeys * kKeys;
  }

  static KERNELS_DEVICE void load(Ring& ring, int offset, int panel_bytes, const TensorMap& map,
                                  int line, int matrix) {
    arrive_expecting(ring.full(), kPanels * panel_bytes);
#pragma unroll
    for (int panel = 0; panel < kPanels; ++panel) {
      load_panel(at(offset) + (ring.slot() * kPanels + panel) * panel_bytes, map,
                 panel * kPanelWidth, line, matrix, ring.full());
    }
    ring.advance();
  }

  KERNELS_DEVICE void fetch() {
    int count = 0;
#pragma unroll 1
    for (int index = blockIdx.x; index < work_.parts; ++count) {
      const Part part(flash_, index, kRows, kKeys);
      const int head = part.kv_head;
      const auto load_tile = [&](Ring& ring, int offset, const TensorMap& map, int key) {
        ring.await_free();
        load(ring, offset, kKeyPanelBytes, map, key, head);
      };
      int key = last_tile(part);
      load_tile(keys_, kKeysAt, work_.k, key);
      queries_.await_free();
      kept(count) = part;
      load(queries_, 0, kQueryPanelBytes, work_.q, part.first_row, part.sheet);
#pragma unroll 1
      for (; key > 0; key -= kKeys) {
        load_tile(values_, kValuesAt, work_.v, key);
        load_tile(keys_, kKeysAt, work_.k, key - kKeys);
      }
      load_tile(values_, kValuesAt, work_.v, 0);
      // There is one draw for each part, so the last leaves the counter at 0 for the next run.
      index = gridDim.x + atomicInc(work_.drawn, work_.parts - 1);
    }
    queries_.await_free();
    kept(count).rows = 0;
    arrive(queries_.full());
  }

  KERNELS_DEVICE int warp_row() const { return group_ * kGroupRows + warp_index() % 4 * kWarpRows; }

  static KERNELS_DEVICE void release(Ring& ring) {
    if (lane_index() == 0) arrive(ring.free());
    ring.advance();
  }

  // The groups start their products in turns.
  KERNELS_DEVICE void await_turn() {
    await(at(kTurnsAt + group_ * kBarrierBytes), turn_parity_);
    turn_parity_ ^= 1;
  }
  KERNELS_DEVICE void pass_turn() const {
    const int next = group_ + 1 == kGroups ? 0 : group_ + 1;
    if (lane_index() == 0) arrive(at(kTurnsAt + next * kBarrierBytes));
  }

  KERNELS_DEVICE void start_scores(Scores& scores) const {
    begin_products();
#pragma unroll
    for (int step = 0; step < kWidth / 16; ++step) {
      start_product<T, false, false>(
          scores.values,
          describe<true, kQueryPanelBytes>(at(group_ * kGroupRows * kLineBytes), step),
          describe<true, kKeyPanelBytes>(at(kKeysAt + keys_.slot() * kSlotBytes), step), step > 0);
    }
    commit_products();
  }

  KERNELS_DEVICE void start_sums(Sums& sums, const Weights& weights) const {
    values_.await_full();
    begin_products();
#pragma unroll
    for (int step = 0; step < kKeys / 16; ++step) {
      start_product<T, true>(
          sums.values, weights[step],
          describe<false, kKeyPanelBytes>(at(kValuesAt + values_.slot() * kSlotBytes), step), true);
    }
    commit_products();
  }

  static KERNELS_DEVICE void round(const Scores& scores, Weights& weights) {
#pragma unroll
    for (int word = 0; word < kKeys / 4; ++word) {
      const float* const pair = &scores.values[word % 2][word / 2 * 2];
      weights[word / 4][word % 4] = narrow_pair<T>(pair[0], pair[1]);
    }
  }

  /// Each group clears the whole tile, so that what it multiplies doesn't depend on the others.
  KERNELS_DEVICE void clean(const Ring& values, Part& part, int key) {
    // Beyond the array, the copy engine has put zeros.
    if (part.least_seen >= min(key + kKeys, flash_.keys)) return;
    values.await_full();
#pragma unroll 1
    for (int panel = 0; panel < kPanels; ++panel) {
      remove_non_finite<kKeys, kPanelWidth, kPanelWidth>(
          shared_at<T>(at(kValuesAt + values.slot() * kSlotBytes + panel * kKeyPanelBytes)),
          part.least_seen - key, part.found_non_finite);
    }
    publish_shared();
    const uint32_t barrier = at(kCleanAt + group_ * kBarrierBytes);
    arrive(barrier);
    await(barrier, clean_parity_);
    clean_parity_ ^= 1;
  }

  KERNELS_DEVICE void answer() {
    PanelWriter writer(at(kStagingAt + warp_row() / kWarpRows * kWarpStagingBytes));
    const float scale = flash_.means.scale;
    turn_parity_ = group_ == 0 ? 1 : 0;
#pragma unroll 1
    for (int count = 0;; ++count) {
      queries_.await_full();
      Part& part = kept(count);
      if (part.rows == 0) break;
      const int least_seen = part.least_seen;
      int key = last_tile(part);
      RunningSoftmax<T, Scores> softmax;
      Scores scores;
      Weights weights;

      keys_.await_full();
      await_turn();
      start_scores(scores);
      pass_turn();
      clean(values_, part, key);
      await_products<0>();
      pin_all(scores);
      release(keys_);
      if (key == 0) release(queries_);
      if (key + kKeys > least_seen) part.hide(flash_, scores, warp_row(), key);
      softmax.weigh(scores, scale, [](int /*row*/, float /*factor*/) {});
      round(scores, weights);
      Sums sums;
      pin_all(sums);

#pragma unroll 1
      for (key -= kKeys; key >= 0; key -= kKeys) {
        keys_.await_full();
        await_turn();
        start_scores(scores);
        start_sums(sums, weights);
        pass_turn();
        await_products<1>();
        pin_all(scores);
        release(keys_);
        if (key == 0) release(queries_);
        if (key + kKeys > least_seen) part.hide(flash_, scores, warp_row(), key);
        float factors[2] = {1, 1};
        bool rescales = false;
        softmax.weigh(scores, scale, [&](int row, float factor) {
          factors[row] = factor;
          rescales = true;
        });
        pin_all(scores);
        await_products<0>();
        pin_all(sums);
        release(values_);
        round(scores, weights);
        if (rescales) multiply_rows(sums, factors);
        if (key + kKeys > least_seen) clean(values_, part, key);
      }

      start_sums(sums, weights);
      float inverses[2];
#pragma unroll
      for (int r = 0; r < 2; ++r) {
        const float total = Scores::along_row(softmax.totals[r]);
        inverses[r] = total == 0 ? 0 : fast_divide(1.0F, total);
      }
      await_products<0>();
      pin_all(sums);
      release(values_);
      multiply_rows(sums, inverses);
      if (part.found_non_finite != 0) restore(sums, part);
      writer.write<T, kWidth>(sums, work_.output, 0, part.first_row + warp_row(), part.sheet);
    }
    PanelWriter::finish();
  }

  static KERNELS_DEVICE void multiply_rows(Sums& sums, const float (&factors)[2]) {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
#pragma unroll
      for (float& sum : sums.values[r]) sum *= factors[r];
    }
  }

  KERNELS_DEVICE void restore(Sums& sums, const Part& part) const {
    const int size = flash_.inputs.head_size;
    const T* const values = static_cast<const T*>(flash_.inputs.v) + part.kv_offset;
#pragma unroll 1
    for (int key = max(part.least_seen, 0); key < part.end_key; ++key) {
      bool sees[2];
#pragma unroll
      for (int r = 0; r < 2; ++r) sees[r] = key < part.seen_by(flash_, warp_row() + Sums::row(r));
#pragma unroll
      for (int c = 0; c < Sums::kColumns; ++c) {
        if (Sums::column(c) >= size) continue;
        const float value = non_finite(widen(values[int64_t{key} * size + Sums::column(c)]));
#pragma unroll
        for (int r = 0; r < 2; ++r) sums.values[r][c] += sees[r] ? value : 0;
      }
    }
  }

  const HopperFlash& work_;
  const Flash& flash_;
  Ring keys_;
  Ring values_;
  Ring queries_;
  int group_ = 0;
  int turn_parity_ = 0;
  int clean_parity_ = 0;
};

template <class Block>
KERNELS_GLOBAL(Block::kThreads, 1)
void attend_on_hopper(KERNELS_MAPS const HopperFlash work, Flash flash) {
  Block(work, flash).run();
}

template <class Block>
HopperKernel kernel_of(int keys) {
  return {attend_on_hopper<Block>, Block::kThreads, Block::kRows, keys, Block::kSharedBytes};
}

template <class T>
HopperKernel by_size(int64_t size, bool tall) {
  return size > 128  ? kernel_of<HopperBlock<T, 256, 2, 64>>(64)
         : size > 64 ? kernel_of<HopperBlock<T, 128, 2, 128>>(128)
         : tall      ? kernel_of<HopperBlock<T, 64, 3, 128>>(128)
                     : kernel_of<HopperBlock<T, 64, 2, 128>>(128);
}

}  // namespace

HopperKernel hopper_kernel(const DeviceInfo& device, DType dtype, int64_t head_size, bool tall) {
  if (device.capability != 90 || size_of(dtype) != 2 || head_size > 256 || head_size % 8 != 0)
    return {};
  return (dtype == DType::f16 ? by_size<Float16> : by_size<BFloat16>)(head_size, tall);
}

}  // namespace kernels::gpu::attend

#else

kernels::gpu::attend::HopperKernel kernels::gpu::attend::hopper_kernel(const DeviceInfo&, DType,
                                                                       int64_t, bool) {
  return {};
}

#endif
