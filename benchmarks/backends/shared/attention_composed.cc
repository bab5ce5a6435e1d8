#include "benchmarks/backends/shared/attention_composed.h"

#include <omp.h>

#include <cmath>

#include "benchmarks/backends/shared/passes.h"
#include "benchmarks/workloads/attention.h"
#include "kernels/core/integers.h"
#include "kernels/core/math-inl.h"

namespace bench {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = kernels::HWY_NAMESPACE;
using Floats = std::vector<float>;
using kernels::ceil_div;

constexpr int kLanes = simd::kLanes<float>;

/// Calls `body(first, lanes)` for each vector of `count` elements.
template <class Body>
void for_vectors(int64_t count, const Body& body) {
  int64_t first = 0;
  for (; first + kLanes <= count; first += kLanes) body(first, kLanes);
  if (first < count) body(first, count - first);
}

/// Writes e^(scale · (score − greatest)) for the first `seen` scores, and zeros up to `count`.
/// Returns their sum.
template <class Weight>
float exponentiate(const float* scores, int64_t seen, int64_t count, float scale, Weight* weights) {
  const simd::Tag<float> d;
  auto greatest = hn::Set(d, -HUGE_VALF);
  for_vectors(seen, [&](int64_t at, int64_t lanes) KERNELS_LAMBDA {
    greatest = hn::Max(greatest, hn::LoadNOr(greatest, d, scores + at, lanes));
  });
  greatest = hn::MaxOfLanes(d, greatest);
  const auto factor = hn::Set(d, scale * std::numbers::log2e_v<float>);
  auto total = hn::Zero(d);
  for_vectors(seen, [&](int64_t at, int64_t lanes) KERNELS_LAMBDA {
    const auto weight = simd::exp2_flushed(
        d, hn::Mul(hn::Sub(simd::load(d, scores + at, lanes), greatest), factor));
    total = hn::Add(total, hn::IfThenElseZero(hn::FirstN(d, lanes), weight));
    simd::store(weight, d, weights + at, lanes);
  });
  std::fill(weights + seen, weights + count, Weight(0.F));
  return hn::ReduceSum(d, total);
}

template <class T>
void divide(const float* sums, int64_t count, float total, T* out) {
  const simd::Tag<float> d;
  const auto scale = hn::Set(d, total == 0 ? 0 : 1 / total);
  for_vectors(count, [&](int64_t at, int64_t lanes) KERNELS_LAMBDA {
    simd::store(hn::Mul(simd::load(d, sums + at, lanes), scale), d, out + at, lanes);
  });
}

template <class T>
void elu_plus_one(const T* from, int64_t count, float* to) {
  const simd::Tag<float> d;
  for_vectors(count, [&](int64_t at, int64_t lanes) KERNELS_LAMBDA {
    const auto x = simd::load(d, from + at, lanes);
    const auto below = simd::exp2_flushed(d, hn::Mul(x, hn::Set(d, std::numbers::log2e_v<float>)));
    simd::store(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), below, hn::Add(x, hn::Set(d, 1))), d,
                to + at, lanes);
  });
}

/// Adds `row` to `sum` if it is not null, and returns query · sum if `query` is not.
float add_and_dot(const float* row, const float* query, int64_t count, float* sum) {
  const simd::Tag<float> d;
  auto dot = hn::Zero(d);
  for_vectors(count, [&](int64_t at, int64_t lanes) KERNELS_LAMBDA {
    auto values = simd::load(d, sum + at);
    if (row != nullptr)
      simd::store(values = hn::Add(values, simd::load(d, row + at, lanes)), d, sum + at);
    if (query != nullptr) dot = hn::MulAdd(values, simd::load(d, query + at, lanes), dot);
  });
  return query != nullptr ? hn::ReduceSum(d, dot) : 0;
}

/// `from` itself if it already holds Operands, and otherwise a widened copy in `room`.
template <class Operand, class T>
const Operand* as_operand(const T* from, int64_t count, Floats& room) {
  if constexpr (std::is_same_v<T, Operand>) {
    return from;
  } else {
    room.resize(std::max<size_t>(room.size(), count));
    widen(from, count, room.data());
    return room.data();
  }
}

template <class T, class Operand>
class Softmax {
 public:
  Softmax(const Request& request, Multiply<Operand> product)
      : c_(request),
        product_(std::move(product)),
        threads_(request.settings().threads),
        rooms_(threads_) {}

  void operator()(const Buffers& buffers) {
    for (Room& room : rooms_) room.head = -1;
    const int64_t group = c_.h / c_.hkv;
    // Without a mask, the queries of a group's heads are one matrix.
    const bool masks = c_.causal && c_.sq > 1;
    const int64_t matrices = c_.b * (masks ? c_.h : c_.hkv);
    const int64_t rows = masks ? c_.sq : group * c_.sq;
    // Smaller blocks skip more of a mask, and larger ones repack the keys less often.
    const int64_t blocks = ceil_div(rows, masks ? 128 : 256);
    for_each_call(
        matrices * blocks, 4.0 * rows / blocks * c_.s * c_.d, threads_, [&](int64_t task) {
          const int64_t matrix = task / blocks;
          // Blocks are taken from both ends in turn, so that each thread's run is equally long.
          const int64_t turn = task % blocks;
          const kernels::Range part =
              kernels::share_of(rows, blocks, turn % 2 == 0 ? turn / 2 : blocks - 1 - turn / 2);
          attend(buffers, masks ? matrix / group : matrix, matrix * rows + part.begin, part.size());
        });
  }

 private:
  struct Room {
    Floats q, k, v, scores, totals, sums;
    std::vector<Operand> weights;
    int64_t head = -1;
    const Operand* keys = nullptr;
    const Operand* values = nullptr;
  };

  void attend(const Buffers& buffers, int64_t kv_head, int64_t first, int64_t rows) {
    Room& room = rooms_[omp_get_thread_num()];
    if (std::exchange(room.head, kv_head) != kv_head) {
      room.keys =
          as_operand<Operand>(buffers.in<T>(1) + kv_head * c_.s * c_.d, c_.s * c_.d, room.k);
      room.values =
          as_operand<Operand>(buffers.in<T>(2) + kv_head * c_.s * c_.d, c_.s * c_.d, room.v);
    }
    const Operand* q = as_operand<Operand>(buffers.in<T>(0) + first * c_.d, rows * c_.d, room.q);
    const int64_t keys = std::max<int64_t>(1, c_.visible((first + rows - 1) % c_.sq));
    const auto grown = [](auto& vector, size_t size) {
      if (vector.size() < size) vector.resize(size);
      return vector.data();
    };
    float* scores = grown(room.scores, rows * keys);
    float* totals = grown(room.totals, rows);
    float* sums = grown(room.sums, rows * c_.d);
    Operand* weights = nullptr;
    if constexpr (std::is_same_v<Operand, float>) {
      weights = scores;
    } else {
      weights = grown(room.weights, rows * keys);
    }
    product_({.m = rows, .n = keys, .k = c_.d, .transpose_b = true}, q, room.keys, scores);
    const float scale = 1 / std::sqrt(static_cast<float>(c_.d));
    for (int64_t row = 0; row < rows; ++row) {
      totals[row] = exponentiate(scores + row * keys, c_.visible((first + row) % c_.sq), keys,
                                 scale, weights + row * keys);
    }
    product_({.m = rows, .n = c_.d, .k = keys}, weights, room.values, sums);
    for (int64_t row = 0; row < rows; ++row) {
      divide(sums + row * c_.d, c_.d, totals[row], buffers.out<T>() + (first + row) * c_.d);
    }
  }

  AttentionCase c_;
  Multiply<Operand> product_;
  int threads_;
  std::vector<Room> rooms_;
};

template <class T>
class Linear {
 public:
  Linear(const Request& request, Multiply<float> product)
      : c_(request),
        product_(std::move(product)),
        threads_(request.settings().threads),
        chunk_(std::min<int64_t>(c_.s, c_.causal ? 32 : 256)),
        rooms_(threads_, {Floats(chunk_ * c_.d),
                          Floats(chunk_ * c_.d),
                          {},
                          Floats(chunk_ * c_.d),
                          Floats(chunk_ * chunk_),
                          Floats(c_.d * c_.d),
                          Floats(c_.d + kLanes)}) {}

  void operator()(const Buffers& buffers) {
    for_each_call(c_.b * c_.h, 4.0 * c_.s * c_.d * c_.d, threads_, [&](int64_t head) {
      Room& room = rooms_[omp_get_thread_num()];
      std::ranges::fill(room.state, 0.F);
      std::ranges::fill(room.key_sum, 0.F);
      const auto each_chunk = [&](bool absorbs, bool answers) {
        for (int64_t row = 0; row < c_.s; row += chunk_) {
          step(buffers, room, (head * c_.s + row) * c_.d, std::min(chunk_, c_.s - row), absorbs,
               answers);
        }
      };
      each_chunk(true, c_.causal);
      if (!c_.causal) each_chunk(false, true);
    });
  }

 private:
  struct Room {
    Floats q, k, v, sums, scores, state, key_sum;
  };

  void step(const Buffers& buffers, Room& room, int64_t first, int64_t rows, bool absorbs,
            bool answers) const {
    const int64_t d = c_.d;
    const float* v =
        absorbs ? as_operand<float>(buffers.in<T>(2) + first, rows * d, room.v) : nullptr;
    if (absorbs) elu_plus_one(buffers.in<T>(1) + first, rows * d, room.k.data());
    if (answers) {
      elu_plus_one(buffers.in<T>(0) + first, rows * d, room.q.data());
      product_({.m = rows, .n = d, .k = d}, room.q.data(), room.state.data(), room.sums.data());
    }
    if (absorbs && answers) {
      float* scores = room.scores.data();
      product_({.m = rows, .n = rows, .k = d, .transpose_b = true}, room.q.data(), room.k.data(),
               scores);
      for (int64_t row = 0; row < rows; ++row)
        std::fill(scores + row * rows + row + 1, scores + (row + 1) * rows, 0.F);
      product_({.m = rows, .n = d, .k = rows, .beta = 1}, scores, v, room.sums.data());
    }
    if (absorbs)
      product_({.m = d, .n = d, .k = rows, .transpose_a = true, .beta = 1}, room.k.data(), v,
               room.state.data());
    for (int64_t at = 0; at < rows * d; at += d) {
      const float total = add_and_dot(absorbs ? &room.k[at] : nullptr,
                                      answers ? &room.q[at] : nullptr, d, room.key_sum.data());
      if (answers) divide(&room.sums[at], d, total, buffers.out<T>() + first + at);
    }
  }

  AttentionCase c_;
  Multiply<float> product_;
  int threads_;
  int64_t chunk_;
  std::vector<Room> rooms_;
};

}  // namespace

Prepared composed_attention(const Request& request, const Multiply<float>& product,
                            const Multiply<BFloat16>& bf16_product) {
  if (request.dtype() == DType::f32) return {Softmax<float, float>(request, product), "composed"};
  if (request.dtype() == DType::f16)
    return {Softmax<Float16, float>(request, product), "composed, widened"};
  if (!bf16_product) return {Softmax<BFloat16, float>(request, product), "composed, widened"};
  return {Softmax<BFloat16, BFloat16>(request, bf16_product), "composed"};
}

Prepared composed_linear_attention(const Request& request, const Multiply<float>& product) {
  if (request.dtype() == DType::f32) return {Linear<float>(request, product), "composed"};
  if (request.dtype() == DType::f16)
    return {Linear<Float16>(request, product), "composed, widened"};
  return {Linear<BFloat16>(request, product), "composed, widened"};
}

}  // namespace bench
