#include "kernels/attention/linear_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/linear_kernels.cc"
#include <hwy/foreach_target.h>

#include "kernels/core/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using attention::Features;
using V = Vector<float>;
constexpr int kWidth = kLanes<float>;

/// Calls `body(column)` for each whole vector of a row, and `body(column, count)` for the rest.
template <class Body>
HWY_INLINE void along_row(int64_t size, const Body& body) {
  int64_t column = 0;
  for (; column + kWidth <= size; column += kWidth) body(column);
  if (column < size) body(column, size - column);
}

/// elu + 1 of a vector of inputs, or of the first `count` and then zeros.
template <class Stored, class... Count>
HWY_INLINE V feature(const Stored* from, Count... count) {
  const Tag<float> d;
  const V x = load(d, from, count...);
  const V below = exp2_flushed(d, hn::Mul(x, hn::Set(d, std::numbers::log2e_v<float>)));
  V result = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), below, hn::Add(x, hn::Set(d, 1)));
  ((result = hn::IfThenElseZero(hn::FirstN(d, count), result)), ...);
  return result;
}

/// Lane i is 1 over the sum of vector i's lanes, or 0 if that sum underflows.
HWY_NOINLINE V inverse_totals(const V* vectors) {
  const Tag<float> d;
  V rows[kWidth];
  unroll<kWidth>([&](auto row) KERNELS_LAMBDA { rows[row] = vectors[row]; });
  transpose(d, rows);
  // Each sum goes to the end of a queue, which makes a balanced tree.
  unroll<kWidth - 1>([&](auto sum) KERNELS_LAMBDA {
    rows[sum] = hn::Add(rows[2 * sum % kWidth], rows[(2 * sum + 1) % kWidth]);
  });
  const V total = rows[kWidth - 2];
  return hn::IfThenZeroElse(hn::Lt(total, hn::Set(d, std::numeric_limits<float>::min())),
                            hn::Div(hn::Set(d, 1), total));
}

template <class Stored, bool kKeys, bool kQueries>
void write_features(const Features& arguments) {
  const Tag<float> d;
  const Features job = arguments;
  // A vector's worth of rows have their denominators summed and inverted together.
  for (int64_t first = 0; first < job.rows; first += kWidth) {
    const int64_t end = std::min(first + kWidth, job.rows);
    V denominators[kWidth];
    for (int64_t row = first; row < end; ++row) {
      V denominator = hn::Zero(d);
      along_row(job.head_size, [&](int64_t column, auto... count) KERNELS_LAMBDA {
        const int64_t index = row * job.head_size + column;
        V sum = load(d, job.key_sum + column);
        if constexpr (kKeys) {
          const V key = feature(static_cast<const Stored*>(job.k) + index, count...);
          store(key, d, job.keys + row * job.row + column);
          sum = hn::Add(sum, key);
          store(sum, d, job.key_sum + column);
        }
        if constexpr (kQueries) {
          const V query = feature(static_cast<const Stored*>(job.q) + index, count...);
          store(query, d, job.queries + row * job.queries_row + column);
          denominator = hn::MulAdd(query, sum, denominator);
        }
      });
      denominators[row - first] = denominator;
    }
    if constexpr (!kQueries) continue;
    for (int64_t row = end - first; row < kWidth; ++row) denominators[row] = hn::Zero(d);
    std::array<float, kWidth> scales;
    store(inverse_totals(denominators), d, scales.data());
    for (int64_t row = first; row < end; ++row) {
      const V scale = hn::Set(d, scales[row - first]);
      float* queries = job.queries + row * job.queries_row;
      for (int64_t column = 0; column < job.head_size; column += kWidth) {
        store(hn::Mul(load(d, queries + column), scale), d, queries + column);
      }
    }
  }
}

template <class Stored>
bool write_values(const Features& arguments) {
  const Tag<float> d;
  const Features job = arguments;
  // x − x is 0 unless x is a NaN or infinite.
  V spoiled = hn::Zero(d);
  for (int64_t row = 0; row < job.rows; ++row) {
    along_row(job.head_size, [&](int64_t column, auto... count) KERNELS_LAMBDA {
      const V value =
          load(d, static_cast<const Stored*>(job.v) + row * job.head_size + column, count...);
      spoiled = hn::Or(spoiled, hn::Sub(value, value));
      store(value, d, job.values + row * job.row + column);
    });
  }
  return !hn::AllFalse(d, hn::IsNaN(spoiled));
}

void mask(float* square, int64_t row_floats, int64_t rows) {
  const Tag<float> d;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row / kWidth * kWidth; column < rows; column += kWidth) {
      float* first = square + row * row_floats + column;
      const auto kept = hn::FirstN(d, std::max<int64_t>(0, row + 1 - column));
      store(hn::IfThenElseZero(kept, load(d, first)), d, first);
    }
  }
}

template <class Stored>
attention::LinearKernels kernels_of() {
  return {&write_features<Stored, true, false>, &write_features<Stored, false, true>,
          &write_features<Stored, true, true>, &write_values<Stored>, &mask};
}

}  // namespace

attention::LinearKernels linear_kernels_for(DType dtype) {
  if (dtype == DType::f32) return kernels_of<float>();
  return dtype == DType::f16 ? kernels_of<Float16>() : kernels_of<BFloat16>();
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::attention::LinearKernels kernels::attention::linear_kernels(Isa isa, DType dtype) {
  return KERNELS_FOR_ISA(isa, linear_kernels_for(dtype));
}
#endif
