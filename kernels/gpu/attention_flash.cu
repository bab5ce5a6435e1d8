// Softmax attention with a running maximum, a tile of keys at a time.
#include "kernels/gpu/attention_hidden.cuh"
#include "kernels/gpu/attention_kernels.h"
#include "kernels/gpu/partials.cuh"
#include "kernels/gpu/tile.cuh"

namespace kernels::gpu::attend {
namespace {

/// A block's queries and keys.
struct Part {
  int panel, split, first_row, rows, keys, least_seen, first_key, end_key;
  int64_t output_row, kv_offset;
  int found_non_finite = 0;

  KERNELS_DEVICE Part(const Flash& flash, int tile_rows, int tile_keys) {
    uint32_t rest = blockIdx.x;
    panel = flash.panels.split(rest);
    split = flash.splits.split(rest);
    const Bands::Place place = flash.bands.place(rest);
    // The last queries see the most keys, so they go first.
    first_row = (flash.tiles - 1 - place.column) * tile_rows;
    rows = min(tile_rows, flash.sheet_rows - first_row);
    output_row = int64_t{place.row} * flash.sheet_rows + first_row;
    kv_offset =
        flash.sheets_per_kv_head.quotient(place.row) * int64_t{flash.keys} * flash.inputs.head_size;
    keys = flash.keys;
    if (flash.used_keys != nullptr)
      keys = max(min(keys, flash.used_keys[flash.sheets_per_item.quotient(place.row)]), 0);
    const bool one_head = flash.sheet_rows == static_cast<int>(flash.queries.value());
    const int most_seen = one_head ? max(seen_by(flash, rows - 1), 0) : keys;
    least_seen = seen_by(flash, one_head ? 0 : -first_row);
    const int length = split_length(keys, flash.splits, tile_keys);
    first_key = split * length;
    end_key = first_key + min(length, most_seen - first_key);
  }

  /// How many keys one of its rows sees; 0 or less for none.
  KERNELS_DEVICE int seen_by(const Flash& flash, int row) const {
    uint32_t head = first_row + row;
    const int position = flash.queries.split(head);
    return keys - (static_cast<int>(flash.queries.value()) - 1 - position) * flash.seen_step;
  }
};

/// In prefill each warp has its own queries and takes all of a tile's keys. In decoding the warps
/// have the same 16 queries and a quarter of the keys each.
template <class T, bool kTensor, int kPanel, bool kDecodes>
class FlashBlock {
 public:
  static constexpr bool kHalves = sizeof(T) == 2;
  static constexpr Math kMath = !kTensor ? Math::fma : kHalves ? Math::tensor : Math::split;
  static constexpr bool kWidest = kPanel == (kTensor && kHalves ? 256 : 128);
  // Two rows of fragments halve the reads of k and v, where a lane has the registers for them. The
  // portable tiles are what 64 KiB of shared memory allow.
  static constexpr int kWarpRows = kTensor && !kDecodes && !kWidest ? 32 : 16;
  static constexpr int kWarpKeys = kDecodes  ? (kTensor ? 16 : 8)
                                   : kTensor ? (kHalves && !kWidest ? 64 : 32)
                                             : (kWidest && !kHalves ? 16 : 32);
  static constexpr int kKeyWarps = kDecodes ? kTileWarps : 1;
  static constexpr int kRows = kWarpRows * kTileWarps / kKeyWarps;
  static constexpr int kKeys = kWarpKeys * kKeyWarps;
  static constexpr int kResident = !kDecodes || kWidest ? 2 : kHalves ? 4 : 3;

  using Scores = WarpTile<T, kMath, kWarpRows, kWarpKeys, true, true>;
  using Sums = WarpTile<T, kMath, kWarpRows, kPanel, true, false>;

  static constexpr int kPitch = kPanel + kVector<T>;
  static constexpr int kScratch = Sums::scratch_for(kWarpKeys);
  /// At the end, a row of sums is followed by its greatest score and its total.
  static constexpr int kStagedPitch = kPanel + 8;
  static constexpr int kPartBytes = round_up(sizeof(Part), 128);
  static constexpr int kSharedBytes =
      kPartBytes +
      std::max<int>((kRows + 2 * kKeys) * kPitch * sizeof(T) + kTileWarps * kScratch * 4,
                    kTileWarps * kWarpRows * kStagedPitch * 4);

  /// The part is kept in shared memory, so that what the loop seldom needs holds no registers.
  KERNELS_DEVICE FlashBlock(const Flash& flash, Part& kept) : flash_(flash), kept_(kept) {}

  KERNELS_DEVICE void run() {
    const Part part(flash_, kRows, kKeys);
    if (threadIdx.x == 0) kept_ = part;
    T* const q = tiles();
    T* const k = q + kRows * kPitch;
    T* const v = k + kKeys * kPitch;
    float* const scratch = reinterpret_cast<float*>(v + kKeys * kPitch) + warp_index() * kScratch;
    const int panels = kWidest ? flash_.panels.value() : 1;
    const auto fetch_queries = [&](const Part& from, int panel) {
      fetch<kRows>(q, flash_.inputs.q, from.output_row * flash_.inputs.head_size, 0, from.rows,
                   panel);
    };
    const auto fetch_keys = [&](const Part& from, int key, int panel) {
      fetch<kKeys>(k, flash_.inputs.k, from.kv_offset, key, from.end_key, panel);
    };
    const auto fetch_factors = [&](int key, int panel) {
      if (panels > 1) fetch_queries(kept_, panel);
      fetch_keys(kept_, key, panel);
    };
#pragma unroll
    for (float& greatest : greatest_) greatest = kNoScore;

    if (part.first_key < part.end_key) {
      fetch_queries(part, 0);
      fetch_keys(part, part.first_key, 0);
    }
    // For `kept_`.
    __syncthreads();
    // The values arrive while the scores are taken, and the next keys while the values are summed.
#pragma unroll 1
    for (int key = part.first_key; key < kept_.end_key; key += kKeys) {
      finish_copies();
      fetch<kKeys>(v, flash_.inputs.v, kept_.kv_offset, key, kept_.end_key,
                   kWidest ? part.panel : 0);
      Scores scores;
#pragma unroll 1
      for (int panel = 1;; ++panel) {
        scores.template multiply<kPanel, kPitch, kPitch>(q + warp_row() * kPitch,
                                                         k + warp_key() * kPitch);
        finish_copies();
        if (panel == panels) break;
        fetch_factors(key, panel);
        finish_copies();
      }
      if (key + kKeys < kept_.end_key) fetch_factors(key + kKeys, 0);
      if (const int least_seen = kept_.least_seen; key + kKeys > least_seen) {
        if (least_seen < kept_.end_key)
          remove_non_finite<kKeys, kPanel, kPitch>(v, least_seen - key, kept_.found_non_finite);
        hide(scores, key + warp_key());
      }
      weigh(scores);
      sums_.template multiply_tile<kWarpKeys, kPitch>(scores, v + warp_key() * kPitch, scratch);
    }
    write();
  }

 private:
  static KERNELS_DEVICE T* tiles() {
    return reinterpret_cast<T*>(dynamic_shared<char>() + kPartBytes);
  }
  static KERNELS_DEVICE int warp_row() { return kDecodes ? 0 : warp_index() * kWarpRows; }
  static KERNELS_DEVICE int warp_key() { return kDecodes ? warp_index() * kWarpKeys : 0; }

  template <int kLines>
  KERNELS_DEVICE void fetch(T* shared, const void* array, int64_t offset, int first, int end,
                            int panel) const {
    const int size = flash_.inputs.head_size;
    copy_tile<kLines, kPanel, kPitch>(
        shared, static_cast<const T*>(array) + offset + int64_t{first} * size + panel * kPanel,
        size, end - first, size - panel * kPanel, flash_.inputs.aligned);
  }

  KERNELS_DEVICE void hide(Scores& scores, int first) const {
    const int first_row = (kDecodes ? 0 : thread_afresh() / kWarp * kWarpRows) + Scores::row(0);
#pragma unroll
    for (int r = 0; r < Scores::kRows; ++r) {
      const int seen =
          min(kept_.seen_by(flash_, first_row + Scores::row(r) - Scores::row(0)), kept_.end_key) -
          first - Scores::column(0);
#pragma unroll
      for (int c = 0; c < Scores::kColumns; ++c) {
        if (Scores::column(c) - Scores::column(0) >= seen) scores.values[r][c] = -kInfinity<float>;
      }
    }
  }

  /// Turns scores into weights. With 16-bit arrays the running maximum may lag until a weight would
  /// pass 2^8, and so after the first tiles the sums seldom have to be brought to a new scale.
  KERNELS_DEVICE void weigh(Scores& scores) {
    constexpr float kLag = kHalves ? 8 : 0;
    const float scale = flash_.means.scale;
    float most[Scores::kRows];
    bool outgrown = false;
#pragma unroll
    for (int r = 0; r < Scores::kRows; ++r) {
      most[r] = greatest_[r];
#pragma unroll
      for (const float score : scores.values[r]) most[r] = fmaxf(most[r], score);
      outgrown |= (most[r] - greatest_[r]) * scale > kLag;
    }
    if (ballot(outgrown) != 0) {
#pragma unroll
      for (int r = 0; r < Scores::kRows; ++r) {
        const float greatest = Scores::along_row(most[r], Greatest());
        const float share = fast_exp2((greatest_[r] - greatest) * scale);
        greatest_[r] = greatest;
        totals_[r] *= share;
#pragma unroll
        for (float& sum : sums_.values[r]) sum *= share;
      }
    }
#pragma unroll
    for (int r = 0; r < Scores::kRows; ++r) {
      // The difference comes first: fused with the scaling, it would not be 0 for a huge score.
#pragma unroll
      for (float& score : scores.values[r])
        totals_[r] += score = fast_exp2((score - greatest_[r]) * scale);
    }
  }

  KERNELS_DEVICE void write() const {
    float* const staged = reinterpret_cast<float*>(tiles());
    float* const own = staged + warp_index() * kWarpRows * kStagedPitch;
    __syncthreads();
    sums_.template store_rows<kStagedPitch>(own);
#pragma unroll
    for (int r = 0; r < Sums::kRows; ++r) {
      const Pack<float, 2> weights = {greatest_[r], Sums::along_row(totals_[r])};
      if (Sums::column(0) == 0) store(own + Sums::row(r) * kStagedPitch + kPanel, weights);
    }
    __syncthreads();

    const Part part = kept_;
    constexpr int kLanes = std::bit_ceil<unsigned>(kPanel / 4);
    const int size = flash_.inputs.head_size;
    const int place = threadIdx.x % kLanes * 4;
    const int column = part.panel * kPanel + place;
    if (place >= kPanel || column >= size) return;
    const bool restores = part.found_non_finite != 0;
#pragma unroll 1
    for (int row = threadIdx.x / kLanes; row < part.rows; row += kTileThreads / kLanes) {
      const auto partial_of = [&](int warp) {
        const float* const line = staged + (warp * kWarpRows + row) * kStagedPitch;
        const Pack<float, 2> weights = load<2>(line + kPanel);
        return Partial{load<4>(line + place), weights[0], weights[1]};
      };
      Partial partial = partial_of(0);
#pragma unroll
      for (int warp = 1; warp < kKeyWarps; ++warp)
        partial.merge(partial_of(warp), flash_.means.scale);
      if (restores) {
        restore_non_finite(partial.sums,
                           static_cast<const T*>(flash_.inputs.v) + part.kv_offset + column, size,
                           max(part.first_key, part.least_seen),
                           min(part.end_key, part.seen_by(flash_, row)), size - column);
      }
      partial.write<T>(flash_.means, part.output_row + row, part.split, column);
    }
  }

  const Flash& flash_;
  Part& kept_;
  Sums sums_;
  float greatest_[Sums::kRows];
  /// Of this lane's columns alone.
  float totals_[Sums::kRows] = {};
};

template <class Block>
KERNELS_GLOBAL(kTileThreads, Block::kResident)
void attend(Flash flash) {
  Block(flash, *dynamic_shared<Part>()).run();
}

template <class T, bool kTensor, int kPanel, bool kDecodes>
Kernel<Flash> kernel_of() {
  using Block = FlashBlock<T, kTensor, kPanel, kDecodes>;
  return {attend<Block>, kPanel, Block::kRows, Block::kKeys, Block::kSharedBytes, Block::kResident};
}

template <class T, bool kTensor, bool kDecodes>
Kernel<Flash> by_size(int64_t size) {
  if (size <= 64) return kernel_of<T, kTensor, 64, kDecodes>();
  if constexpr (kTensor && sizeof(T) == 2) {
    if (size > 128) return kernel_of<T, kTensor, 256, kDecodes>();
    // Zeros cost decoding nothing, as it waits for memory.
    if constexpr (!kDecodes) {
      if (size <= 96) return kernel_of<T, kTensor, 96, kDecodes>();
    }
  }
  return kernel_of<T, kTensor, 128, kDecodes>();
}

template <class T, bool kTensor>
Kernel<Flash> by_kind(int64_t size, bool decodes) {
  return decodes ? by_size<T, kTensor, true>(size) : by_size<T, kTensor, false>(size);
}

}  // namespace

Kernel<Flash> flash_kernel(const DeviceInfo& device, DType dtype, int64_t head_size, bool decodes) {
  return for_device(device, [&](auto tensor) {
    constexpr bool kTensor = decltype(tensor)::value;
    return dtype == DType::f32   ? by_kind<float, kTensor>(head_size, decodes)
           : dtype == DType::f16 ? by_kind<Float16, kTensor>(head_size, decodes)
                                 : by_kind<BFloat16, kTensor>(head_size, decodes);
  });
}

}  // namespace kernels::gpu::attend
