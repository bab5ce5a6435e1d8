// Linear attention in chunks. Each chunk's keys and values are summed into a state, the states are
// accumulated, and a query takes the state before its chunk and, if causal, its own chunk's keys.
// Tiles are floats whatever the arrays are, since f16 hasn't the range for φ or for a state.
#include "kernels/gpu/attention_hidden.cuh"
#include "kernels/gpu/attention_kernels.h"
#include "kernels/gpu/tile.cuh"

namespace kernels::gpu::attend {
namespace {

/// TF32 has as many bits as f16.
template <class T, bool kTensor>
constexpr Math kMathOf = !kTensor         ? Math::fma
                         : sizeof(T) == 2 ? Math::tensor
                                          : Math::split;

/// A thread's part of a tile of q, k or v on its way to shared memory: four columns of some rows.
template <int kLines, int kLength>
class Rows {
 public:
  static constexpr int kLanes = kLength / 4;
  static constexpr int kAtOnce = kTileThreads / kLanes;
  static constexpr int kPitch = kLength + 4;

  /// Rows `first` to before `end` of the array, from that column on.
  template <class T>
  KERNELS_DEVICE Rows(const Inputs& inputs, const T* array, int first, int end, int column)
      : lines_(end - first - line()), count_(inputs.head_size - column - place()) {
    const int64_t stride = inputs.head_size;
    const T* source = array + (first + line()) * stride + column + place();
    if (inputs.aligned) {
      Pack<T, 4> packs[kTurns] = {};
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn, source += kAtOnce * stride) {
        if (has(turn, 0)) packs[turn] = load<4>(source);
      }
#pragma unroll
      for (int turn = 0; turn < kTurns; ++turn) packs_[turn] = widen(packs[turn]);
      return;
    }
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn, source += kAtOnce * stride)
      packs_[turn] = load_some(source, has(turn, 0) ? count_ : 0, false);
  }

  /// Applies φ, and returns the sums of the columns.
  KERNELS_DEVICE Pack<float, 4> featured() {
    Pack<float, 4> sums = {};
#pragma unroll
    for (int index = 0; index < 4 * kTurns; ++index) {
      float& x = packs_[index / 4][index % 4];
      const float negative = exp_below_zero(x);
      x = !has(index / 4, index % 4) ? 0 : x > 0 ? x + 1 : negative;
      sums[index % 4] += x;
    }
    return sums;
  }

  KERNELS_DEVICE void write(float* shared) const {
    shared += line() * kPitch + place();
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) store(shared + turn * kAtOnce * kPitch, packs_[turn]);
  }

  static KERNELS_DEVICE int line() { return static_cast<unsigned>(thread_afresh()) / kLanes; }
  static KERNELS_DEVICE int place() { return static_cast<unsigned>(thread_afresh()) % kLanes * 4; }

 private:
  static constexpr int kTurns = kLines / kAtOnce;

  /// Within 3 ULP down to −87, and 0 from there: what rounding took from the exponent is put back.
  static KERNELS_DEVICE float exp_below_zero(float x) {
    x = x < -100 ? -100 : x;
    const float exponent = x * 0x1.715476p0F;
    const float rest = fmaf(x, 0x1.4AE0Cp-26F, fmaf(x, 0x1.715476p0F, -exponent));
    const float power = fast_exp2(exponent);
    return fmaf(power * 0.69314718F, rest, power);
  }

  KERNELS_DEVICE bool has(int turn, int index) const {
    return turn * kAtOnce < lines_ && index < count_;
  }

  int lines_;
  int count_;
  Pack<float, 4> packs_[kTurns];
};

using PieceRows = Rows<kPiece, kPiece>;

template <class T, bool kTensor>
KERNELS_GLOBAL(kTileThreads, 3)
void summarise(Linear linear) {
  constexpr int kPitch = PieceRows::kPitch;
  constexpr int kHalf = kPiece / 2;
  const Inputs& inputs = linear.inputs;
  uint32_t head = blockIdx.x;
  const int column = linear.pieces.split(head) * kPiece;
  const int row = linear.pieces.split(head) * kPiece;
  float* const state = linear.states + head * linear.state_size();
  const int first = linear.state_count.split(head) * linear.chunk;
  const int end = first + min(linear.chunk, linear.length - first);
  const int64_t offset = int64_t{head} * linear.length * inputs.head_size;

  float* const k = dynamic_shared<float>();
  float* const v = k + kPiece * kPitch;
  const int warp_row = warp_index() % 2 * kHalf;
  const int warp_column = warp_index() / 2 * kHalf;
  WarpTile<float, kMathOf<T, kTensor>, kHalf, kHalf, false, false> tile;
  Pack<float, 4> totals = {};
#pragma unroll 1
  for (int token = first; token < end; token += kPiece) {
    PieceRows keys(inputs, static_cast<const T*>(inputs.k) + offset, token, end, row);
    const PieceRows values(inputs, static_cast<const T*>(inputs.v) + offset, token, end, column);
    const Pack<float, 4> more = keys.featured();
#pragma unroll
    for (int index = 0; index < 4; ++index) totals[index] += more[index];
    keys.write(k);
    values.write(v);
    __syncthreads();
    tile.template multiply<kPiece, kPitch, kPitch>(k + warp_row, v + warp_column);
    __syncthreads();
  }

  tile.template store_rows<kPitch>(k + warp_row * kPitch + warp_column);
  store(v + PieceRows::line() * kPitch + PieceRows::place(), totals);
  __syncthreads();
  for (int line = PieceRows::line(); line < kPiece; line += PieceRows::kAtOnce) {
    store(state + int64_t{row + line} * linear.side + column + PieceRows::place(),
          load<4>(k + line * kPitch + PieceRows::place()));
  }
  if (column > 0 || threadIdx.x >= kPiece) return;
  float total = 0;
#pragma unroll
  for (int line = 0; line < PieceRows::kAtOnce; ++line) total += v[line * kPitch + threadIdx.x];
  state[int64_t{linear.side} * linear.side + row + threadIdx.x] = total;
}

KERNELS_GLOBAL(kTileThreads, 4)
void accumulate(Linear linear, Divisor blocks) {
  constexpr int kInFlight = 16;
  uint32_t head = blockIdx.x;
  const int64_t element = int64_t{blocks.split(head)} * kTileThreads + threadIdx.x;
  const int64_t size = linear.state_size();
  const int count = element < size ? linear.state_count.value() : 0;
  float* const states = linear.states + int64_t{head} * count * size + element;
  float sum = 0;
#pragma unroll 1
  for (int first = 0; first < count; first += kInFlight) {
    float terms[kInFlight];
#pragma unroll
    for (int turn = 0; turn < kInFlight; ++turn)
      terms[turn] = first + turn < count ? states[(first + turn) * size] : 0;
#pragma unroll
    for (int turn = 0; turn < kInFlight; ++turn) {
      sum += terms[turn];
      if (linear.causal && first + turn < count) states[(first + turn) * size] = sum;
    }
  }
  if (count > 0) states[(count - 1) * size] = sum;
}

/// 64 queries, 16 to a warp.
template <class T, bool kTensor, int kPanel>
class Answer {
 public:
  static constexpr Math kMath = kMathOf<T, kTensor>;
  static constexpr int kKeys = 32;
  using Weights = WarpTile<float, kMath, 16, kKeys, true, true>;
  using Sums = WarpTile<float, kMath, 16, kPanel, true, false>;
  using KeyRows = Rows<kKeys, kPanel>;

  static constexpr int kPitch = KeyRows::kPitch;
  /// A tile of the state lies where those of k and v do.
  static constexpr int kStatePitch = kPanel + 8;
  static constexpr int kScratch = Sums::scratch_for(kKeys);
  /// A query's denominator comes in three parts: two from the state and one from its chunk.
  static constexpr int kSharedBytes =
      4 * (kPiece * (kPitch + kStatePitch + 3) + kTileWarps * kScratch);
  static constexpr int kResident = 3;

  KERNELS_DEVICE explicit Answer(const Linear& linear) : linear_(linear), inputs_(linear.inputs) {
    head_ = blockIdx.x;
    panel_ = linear.panels.split(head_);
    first_ = linear.tiles.split(head_) * kPiece;
    end_ = min(first_ + kPiece, linear.length);
    offset_ = int64_t{head_} * linear.length * inputs_.head_size;
  }

  KERNELS_DEVICE void run(int& found_non_finite) {
    const int count = linear_.state_count.value();
    const int chunk = linear_.causal ? first_ / linear_.chunk : count;
    float total = 0;
    if (chunk > 0)
      total =
          take_state(linear_.states + (int64_t{head_} * count + chunk - 1) * linear_.state_size());
    denominators()[threadIdx.x] = total;
    if (linear_.causal) take_keys(chunk * linear_.chunk, found_non_finite);
    write(found_non_finite);
  }

 private:
  static KERNELS_DEVICE float* q() { return dynamic_shared<float>(); }
  static KERNELS_DEVICE float* k() { return q() + kPiece * kPitch; }
  static KERNELS_DEVICE float* v() { return k() + kKeys * kPitch; }
  static KERNELS_DEVICE float* denominators() { return k() + kPiece * kStatePitch; }
  static KERNELS_DEVICE int warp_row() { return warp_index() * 16; }

  KERNELS_DEVICE const T* head_of(const void* array) const {
    return static_cast<const T*>(array) + offset_;
  }

  /// Between barriers.
  KERNELS_DEVICE void hold_queries(int panel) {
    if (panel == held_panel_) return;
    held_panel_ = panel;
    constexpr int kLines = kPiece * 64 / kPanel;
#pragma unroll 1
    for (int line = 0; line < kPiece; line += kLines) {
      Rows<kLines, kPanel> rows(inputs_, head_of(inputs_.q), first_ + line, end_, panel * kPanel);
      rows.featured();
      rows.write(q() + line * kPitch);
    }
  }

  /// Returns this thread's part of the denominator of query `thread % 64`.
  KERNELS_DEVICE float take_state(const float* state) {
    const int64_t side = linear_.side;
    const int half = threadIdx.x / kPiece * (kPiece / 2);
    float total = 0;
#pragma unroll 1
    for (int depth = 0; depth < side; depth += kPiece) {
      copy_tile<kPiece, kPanel, kStatePitch>(k(), state + depth * side + panel_ * kPanel, side,
                                             kPiece, kPanel, true);
      hold_queries(depth / kPanel);
      finish_copies();
      const float* const queries = q() + depth % kPanel;
#pragma unroll
      for (int index = 0; index < kPiece / 2; index += 4) {
        const Pack<float, 4> query =
            load<4>(queries + threadIdx.x % kPiece * kPitch + half + index);
        const Pack<float, 4> keys = load<4>(state + side * side + depth + half + index);
        total +=
            (query[0] * keys[0] + query[1] * keys[1]) + (query[2] * keys[2] + query[3] * keys[3]);
      }
      sums_.template multiply<kPiece, kPitch, kStatePitch>(queries + warp_row() * kPitch, k());
      __syncthreads();
    }
    return total;
  }

  KERNELS_DEVICE void take_keys(int first_key, int& found_non_finite) {
    float* const scratch = denominators() + 3 * kPiece + warp_index() * kScratch;
    const int panels = linear_.panels.value();
#pragma unroll 1
    for (int key = first_key; key < end_; key += kKeys) {
      Weights weights;
#pragma unroll 1
      for (int panel = 0; panel < panels; ++panel) {
        hold_queries(panel);
        KeyRows keys(inputs_, head_of(inputs_.k), key, end_, panel * kPanel);
        if (panel == 0) KeyRows(inputs_, head_of(inputs_.v), key, end_, panel_ * kPanel).write(v());
        keys.featured();
        keys.write(k());
        __syncthreads();
        weights.template multiply<kPanel, kPitch, kPitch>(q() + warp_row() * kPitch, k());
        if (panel + 1 < panels) __syncthreads();
      }
      if (key >= first_) remove_non_finite<kKeys, kPanel, kPitch>(v(), 0, found_non_finite);
#pragma unroll
      for (int r = 0; r < Weights::kRows; ++r) {
        const int last_seen = first_ + warp_row() + Weights::row(r) - key;
#pragma unroll
        for (int c = 0; c < Weights::kColumns; ++c) {
          float& weight = weights.values[r][c];
          totals_[r] += weight = Weights::column(c) <= last_seen ? weight : 0;
        }
      }
      sums_.template multiply_tile<kKeys, kPitch>(weights, v(), scratch);
      __syncthreads();
    }
  }

  KERNELS_DEVICE void write(const int& found_non_finite) const {
    sums_.template store_rows<kStatePitch>(k() + warp_row() * kStatePitch);
#pragma unroll
    for (int r = 0; r < Sums::kRows; ++r) {
      const float total = Sums::along_row(totals_[r]);
      if (Sums::column(0) == 0) denominators()[2 * kPiece + warp_row() + Sums::row(r)] = total;
    }
    __syncthreads();
    const int64_t size = inputs_.head_size;
    const int column = panel_ * kPanel + KeyRows::place();
    const int count = inputs_.head_size - column;
    if (count <= 0) return;
    const bool restores = found_non_finite != 0;
#pragma unroll 1
    for (int row = KeyRows::line(); row < end_ - first_; row += KeyRows::kAtOnce) {
      Pack<float, 4> sums = load<4>(k() + row * kStatePitch + KeyRows::place());
      const float* const parts = denominators() + row;
      const float total = parts[0] + parts[kPiece] + parts[2 * kPiece];
      if (restores)
        restore_non_finite(sums, head_of(inputs_.v) + column, size, first_, first_ + row + 1,
                           count);
      const float inverse = fast_divide(1.0F, total);
#pragma unroll
      for (float& sum : sums.values) sum = total < 0x1p-126F ? 0 : sum * inverse;
      store_some(static_cast<T*>(linear_.output) + offset_ + (first_ + row) * size + column, sums,
                 count, inputs_.aligned);
    }
  }

  const Linear& linear_;
  const Inputs& inputs_;
  uint32_t head_;
  int panel_, first_, end_;
  int held_panel_ = -1;
  int64_t offset_;
  Sums sums_;
  float totals_[Sums::kRows] = {};
};

template <class Block>
KERNELS_GLOBAL(kTileThreads, Block::kResident)
void answer(Linear linear) {
  KERNELS_SHARED(found_non_finite, int);
  if (threadIdx.x == 0) found_non_finite = 0;
  Block(linear).run(found_non_finite);
}

template <class T, bool kTensor, int kPanel>
LinearKernels kernels_of() {
  using Block = Answer<T, kTensor, kPanel>;
  return {{summarise<T, kTensor>, kPiece, kPiece, kPiece, 2 * kPiece * PieceRows::kPitch * 4, 3},
          {answer<Block>, kPanel, kPiece, Block::kKeys, Block::kSharedBytes, Block::kResident}};
}

template <class T, bool kTensor>
LinearKernels by_side(int64_t side) {
  if constexpr (kTensor) {
    if (side % 128 == 0) return kernels_of<T, kTensor, 128>();
  }
  return kernels_of<T, kTensor, 64>();
}

}  // namespace

LinearKernels linear_kernels(const DeviceInfo& device, DType dtype, int64_t side) {
  return for_device(device, [&](auto tensor) {
    constexpr bool kTensor = decltype(tensor)::value;
    return dtype == DType::f32   ? by_side<float, kTensor>(side)
           : dtype == DType::f16 ? by_side<Float16, kTensor>(side)
                                 : by_side<BFloat16, kTensor>(side);
  });
}

void accumulate_states(const Linear& linear, int64_t heads, Stream stream) {
  const int64_t blocks = ceil_div(linear.state_size(), kTileThreads);
  launch(accumulate, {heads * blocks, kTileThreads}, stream, linear, Divisor(blocks));
}

}  // namespace kernels::gpu::attend
