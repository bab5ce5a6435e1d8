// A block takes up to four queries of one KV head over a range of its tokens.
#include "kernels/gpu/kv_scorer.cuh"
#include "kernels/gpu/partials.cuh"

namespace kernels::gpu::cache {
namespace {

class Part {
 public:
  int head, split, first_token;

  KERNELS_DEVICE explicit Part(const Work& work) : work_(work) {
    // Blocks that read the same rows are neighbours, so that they find them in the L2 cache.
    uint32_t rest = blockIdx.x;
    first_query_ = work.query_blocks.split(rest) * kQueries;
    split = work.splits.split(rest);
    head = rest;
    tokens_ =
        work.used_tokens != nullptr ? max(min(*work.used_tokens, work.tokens), 0) : work.tokens;
    length_ = split_length(seen_by(work.query_count), work.splits, kTokens);
    first_token = split * length_;
  }

  KERNELS_DEVICE bool has(int query) const { return first_query_ + query < work_.query_count; }

  /// In the arrays of queries and of results.
  KERNELS_DEVICE int64_t row_of(int query) const {
    uint32_t position = first_query_ + query;
    const uint32_t member = work_.group.split(position);
    return int64_t{position} * work_.heads + head * work_.group.value() + member;
  }

  /// The end of the tokens in this block's range that a query sees.
  KERNELS_DEVICE int end_for(int query) const {
    return first_token + max(min(seen_by(first_query_ + query) - first_token, length_), 0);
  }

  KERNELS_DEVICE int steps() const {
    return (end_for(kQueries - 1) - first_token + kTokens - 1) / kTokens;
  }

  /// The one for this warp to prepare.
  KERNELS_DEVICE const float* query(int size) const {
    return has(warp_index()) ? work_.queries + row_of(warp_index()) * size : nullptr;
  }

 private:
  /// For one of the KV head's queries, or for the last.
  KERNELS_DEVICE int seen_by(int query) const {
    const int position = work_.group.quotient(min(query, work_.query_count - 1));
    return max(
        min(work_.first_seen + position * work_.seen_step - (work_.tokens - tokens_), tokens_), 0);
  }

  const Work& work_;
  int first_query_, tokens_, length_;
};

/// Tiles of rows in shared memory. Without asynchronous copies one is as good as more.
template <bool kTensor>
constexpr int kSlots = kTensor ? 3 : 1;

template <Format kFormat, bool kTensor>
struct ScoreShared {
  typename Scorer<kFormat, kTensor>::Shared scorer;
  uint8_t keys[kSlots<kTensor>][RowStream<kFormat>::kSlotBytes];
};

constexpr int kScoreResident = 4;

template <Format kFormat, bool kTensor>
KERNELS_GLOBAL(kTileThreads, kScoreResident)
void score(Work work) {
  auto& shared = *dynamic_shared<ScoreShared<kFormat, kTensor>>();
  const Part part(work);
  const RowStream<kFormat> keys(work.keys, part.head);
  const int end = part.end_for(0);
  const auto fetch = [&](int step, int slot) {
    keys.fetch(shared.keys[slot], part.first_token + step * kTokens, end);
  };
  Pipeline pipeline(kSlots<kTensor>, part.steps(), fetch);
  const Scorer<kFormat, kTensor> scorer(shared.scorer, work, part.query(kv::query_size(kFormat)));
  const int query = lane_index() % 4;
  const int own = warp_index() * kWarp + lane_index() / 4;
  float* const scores = work.scores + part.row_of(query) * work.tokens;
  const int own_end = part.has(query) ? end : 0;
  pipeline.finish(fetch, [&](int step, int slot) {
#pragma unroll
    for (int turn = 0; turn < kWarp; turn += 16) {
      const int row = own + turn;
      const Pack<float, 2> pair =
          scorer.score(keys.row(shared.keys[slot], row), keys.row(shared.keys[slot], row + 8));
      const int token = part.first_token + step * kTokens + row;
      if (token < own_end) scores[token] = pair[0];
      if (token + 8 < own_end) scores[token + 8] = pair[1];
    }
  });
}

/// A warp's weighted sums of centroids, in f32 on the ordinary cores. Eight lanes share a token, 16
/// elements each, so a warp takes four tokens at a time.
template <Format kFormat, int kCount>
class Values {
 public:
  static constexpr int kBlocks = kHasBlockScales<kFormat> ? 4 : 1;

  /// What a warp's scoring hands to its summing.
  struct alignas(16) Weights {
    /// [block][token][query], times the block's scale. The padding puts the blocks in other banks.
    float scaled[kBlocks][kWarp * kQueries + 8];
    /// What the sums so far are to be multiplied by.
    float shares[kQueries];
  };

  /// `rows` are the warp's 32.
  KERNELS_DEVICE void add(const Weights& weights, const uint8_t* rows, const uint32_t* table) {
    const Pack<float, kCount> shares = load<kCount>(weights.shares);
    bool changed = false;
#pragma unroll
    for (const float share : shares.values) changed |= share != 1;
    if (changed) {
#pragma unroll
      for (int index = 0; index < 16 * kCount; ++index)
        sums_[index / 16][index % 16] *= shares[index / 16];
    }
#pragma unroll 2
    for (int turn = 0; turn < kWarp; turn += 4) {
      const int token = turn + lane_index() / 8;
      const Pack<float, kCount> factors =
          load<kCount>(weights.scaled[kBlocks > 1 ? eighth() / 2 : 0] + token * kQueries);
      const Pack<uint32_t, 16> offsets = offsets_of(rows + token * RowStream<kFormat>::kRowBytes);
#pragma unroll
      for (int element = 0; element < 16; ++element) {
        const float centroid = __uint_as_float(look_up(table, offsets[element]));
#pragma unroll
        for (int query = 0; query < kCount; ++query)
          sums_[query][element] += factors[query] * centroid;
      }
    }
  }

  /// Writes the warp's sums as [query][element].
  KERNELS_DEVICE void gather(float (&target)[kQueries][kv::kRowSize + 4]) const {
#pragma unroll
    for (int index = 0; index < 16 * kCount; ++index) {
      float sum = sums_[index / 16][index % 16];
      sum += shuffle_xor(sum, 8);
      sum += shuffle_xor(sum, 16);
      if (lane_index() < 8) target[index / 16][16 * eighth() + index % 16] = sum;
    }
  }

 private:
  static KERNELS_DEVICE int eighth() { return lane_index() % 8; }

  static KERNELS_DEVICE Pack<uint32_t, 16> offsets_of(const uint8_t* row) {
    Pack<uint32_t, 16> offsets;
    if constexpr (kFormat == Format::polar) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const Codes codes = Codes::of_nibbles(halves_at(row + 2 + 8 * eighth() + 4 * half));
#pragma unroll
        for (int index = 0; index < 8; ++index)
          offsets[8 * half + index] = codes.offset(index / 2 + index % 2 * 4);
      }
    } else {
      const uint8_t* const codes = row + 2 + 14 * (eighth() / 2) + 6 * (eighth() % 2);
      const uint32_t low = halves_at(codes);
      const uint32_t high = __funnelshift_r(low, half_at(codes + 4), 22);
#pragma unroll
      for (int index = 0; index < 8; ++index) {
        offsets[index] = (index == 0 ? low << 2 : low >> (3 * index - 2)) & 28;
        offsets[8 + index] = high >> 3 * index & 28;
      }
    }
    return offsets;
  }

  float sums_[kCount][16] = {};
};

template <Format kFormat, bool kTensor, int kCount>
struct AttentionShared {
  typename Scorer<Format::qjl, kTensor>::Shared scorer;
  uint32_t table[16];
  typename Values<kFormat, kCount>::Weights weights[kTileWarps];
  union {
    struct {
      uint8_t keys[RowStream<Format::qjl>::kSlotBytes];
      uint8_t values[RowStream<kFormat>::kSlotBytes];
    } slots[kSlots<kTensor>];
    /// After a row's sums come its greatest score, its total and its residual's.
    float ends[kTileWarps][kQueries][kv::kRowSize + 4];
  };
};

/// Warp i merges the warps' sums for query i, and undoes the format's transform.
template <Format kFormat, class Ends>
KERNELS_DEVICE void write_mean(const Work& work, const Part& part, const Ends& ends) {
  const int column = 4 * lane_index();
  const Pack<float, 4> signs = load<4>(work.signs + column);
  Partial merged;
#pragma unroll
  for (const auto& warp : ends) {
    const float* const end = warp[warp_index()];
    const Pack<float, 4> weights = load<4>(end + kv::kRowSize);
    Partial partial = {load<4>(end + column), weights[0], weights[1]};
#pragma unroll
    for (int index = 0; index < (kFormat == Format::polar ? 4 : 0); ++index)
      partial.sums[index] += weights[2] * work.residual_step * signs[index];
    merged.merge(partial, work.means.scale);
  }
  merged.sums = hadamard<kFormat == Format::polar ? kv::kRowSize : kv::kBlockSize>(merged.sums);
#pragma unroll
  for (int index = 0; index < 4; ++index)
    merged.sums[index] *=
        kFormat == Format::polar ? 1.0F / kv::kRowSize : signs[index] * 0.17677669529663689F;
  merged.write<float>(work.means, part.row_of(warp_index()), part.split, column);
}

template <int kCount>
constexpr int kAttentionResident = kCount == 1 ? 4 : 3;

template <Format kFormat, bool kTensor, int kCount>
KERNELS_GLOBAL(kTileThreads, kAttentionResident<kCount>)
void attend(Work work) {
  using Sums = Values<kFormat, kCount>;
  auto& shared = *dynamic_shared<AttentionShared<kFormat, kTensor, kCount>>();
  const Part part(work);
  const RowStream<Format::qjl> keys(work.keys, part.head);
  const RowStream<kFormat> values(work.values, part.head);
  const auto fetch = [&, end = part.end_for(kQueries - 1)](int step, int slot) {
    keys.fetch(shared.slots[slot].keys, part.first_token + step * kTokens, end);
    values.fetch(shared.slots[slot].values, part.first_token + step * kTokens, end);
  };
  Pipeline pipeline(kSlots<kTensor>, part.steps(), fetch);
  constexpr unsigned kCodes = kv::codebook_of(kFormat).size();
  if (threadIdx.x < kCodes) shared.table[threadIdx.x] = __float_as_uint(work.codebook[threadIdx.x]);
  const Scorer<Format::qjl, kTensor> scorer(shared.scorer, work, part.query(kv::kSketchSize));

  // In scoring, a lane has one query and every eighth of the warp's tokens.
  const int query = lane_index() % 4;
  const int first_row = warp_index() * kWarp;
  const int own = lane_index() / 4;
  const auto over_tokens = [](float value, auto combine) {
#pragma unroll
    for (int mask = 4; mask < kWarp; mask *= 2) value = combine(value, shuffle_xor(value, mask));
    return value;
  };
  const int own_end = part.end_for(query) - part.first_token - first_row - own;
  typename Sums::Weights& weights = shared.weights[warp_index()];
  Sums sums;
  float greatest = kNoScore;
  float total = 0;
  float residual = 0;
  pipeline.finish(fetch, [&](int step, int slot) {
    const uint8_t* const key_rows = keys.row(shared.slots[slot].keys, first_row + own);
    const uint8_t* const value_rows = values.row(shared.slots[slot].values, first_row);
    const int seen = own_end - step * kTokens;
    constexpr int kKeyBytes = RowStream<Format::qjl>::kRowBytes;
    float scores[4];
    float most = greatest;
#pragma unroll
    for (int index = 0; index < 4; index += 2) {
      const Pack<float, 2> pair =
          scorer.score(key_rows + 8 * index * kKeyBytes, key_rows + 8 * (index + 1) * kKeyBytes);
#pragma unroll
      for (int row = index; row < index + 2; ++row) {
        scores[row] = pair[row - index] * work.scale;
        if (8 * row < seen && scores[row] < kInfinity<float>) most = fmaxf(most, scores[row]);
      }
    }
    most = over_tokens(most, Greatest());
    const float share = fast_exp2((greatest - most) * work.means.scale);
    greatest = most;
    total *= share;
    residual *= share;
    if (own == 0) weights.shares[query] = share;
#pragma unroll
    for (int index = 0; index < 4; ++index) {
      // A token that is hidden, or past the end, may hold anything.
      const bool visible = 8 * index < seen;
      const int token = own + 8 * index;
      const uint8_t* const row = value_rows + token * RowStream<kFormat>::kRowBytes;
      const float weight = fast_exp2((scores[index] - most) * work.means.scale);
      total += visible ? weight : 0;
#pragma unroll
      for (int block = 0; block < Sums::kBlocks; ++block) {
        const float scale = scale_of<kFormat>(row, block);
        const float scaled = visible ? weight * scale : 0;
        weights.scaled[block][token * kQueries + query] = scaled;
        if (kFormat == Format::polar) residual += scaled * residual_of(row);
      }
    }
    sync_warp();
    sums.add(weights, value_rows, shared.table);
  });

  __syncthreads();
  sums.gather(shared.ends[warp_index()]);
  const Pack<float, 4> end = {greatest, over_tokens(total, Plus()), over_tokens(residual, Plus())};
  if (own == 0) store(shared.ends[warp_index()][query] + kv::kRowSize, end);
  __syncthreads();
  if (part.has(warp_index())) write_mean<kFormat>(work, part, shared.ends);
}

template <Format kFormat, bool kTensor>
Kernel score_kernel_of() {
  return {score<kFormat, kTensor>, sizeof(ScoreShared<kFormat, kTensor>), kScoreResident};
}

template <Format kFormat, bool kTensor, int kCount>
Kernel attention_kernel_of() {
  return {attend<kFormat, kTensor, kCount>, sizeof(AttentionShared<kFormat, kTensor, kCount>),
          kAttentionResident<kCount>};
}

}  // namespace

Kernel score_kernel(const DeviceInfo& device, Format keys) {
  return for_device(device, [&](auto tensor) {
    constexpr bool kTensor = decltype(tensor)::value;
    if (keys == Format::turbo3) return score_kernel_of<Format::turbo3, kTensor>();
    if (keys == Format::turbo4) return score_kernel_of<Format::turbo4, kTensor>();
    if (keys == Format::turbo3_tcq) return score_kernel_of<Format::turbo3_tcq, kTensor>();
    if (keys == Format::qjl) return score_kernel_of<Format::qjl, kTensor>();
    return score_kernel_of<Format::polar, kTensor>();
  });
}

Kernel attention_kernel(const DeviceInfo& device, Format values, bool single) {
  return for_device(device, [&](auto tensor) {
    constexpr bool kTensor = decltype(tensor)::value;
    if (values == Format::tbq3) {
      return single ? attention_kernel_of<Format::tbq3, kTensor, 1>()
                    : attention_kernel_of<Format::tbq3, kTensor, kQueries>();
    }
    return single ? attention_kernel_of<Format::polar, kTensor, 1>()
                  : attention_kernel_of<Format::polar, kTensor, kQueries>();
  });
}

}  // namespace kernels::gpu::cache
