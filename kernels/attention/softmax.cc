#include "kernels/attention/softmax.h"

#include "kernels/core/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention/softmax.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using attention::SoftmaxBlock;
using V = Vector<float>;
constexpr int kWidth = kLanes<float>;
constexpr float kHidden = -std::numeric_limits<float>::infinity();

/// The difference is taken before scaling, so that it is never positive however large the scores.
HWY_INLINE V weight_of(V score, V greatest, V scale) {
  return exp2_flushed(Tag<float>(), hn::Mul(hn::Sub(score, greatest), scale));
}

/// Each lane's two values rounded to bf16, the first in the lower half.
HWY_INLINE V pair_up(V first, V second) {
  const Tag<uint32_t> bits;
  const auto rounded = [&](V value) KERNELS_LAMBDA {
    return hn::Add(hn::BitCast(bits, value), hn::Set(bits, 0x8000));
  };
  return hn::BitCast(Tag<float>(), hn::OrAnd(hn::ShiftRight<16>(rounded(first)), rounded(second),
                                             hn::Set(bits, 0xFFFF0000)));
}

template <int kVectors, bool kPairs>
void weigh_columns(const SoftmaxBlock& arguments) {
  const Tag<float> d;
  const Tag<int32_t> counts;
  const SoftmaxBlock block = arguments;
  const V scale = hn::Set(d, block.scale);
  const auto each = [](const auto& body) KERNELS_LAMBDA { unroll<kVectors>(body); };
  const auto at = [&](int64_t key, int vector) {
    return block.scores + key * block.scores_row + vector * kWidth;
  };

  V greatest[kVectors];
  each([&](auto v) KERNELS_LAMBDA { greatest[v] = load(d, block.greatest + v * kWidth); });
  const int64_t seen_by_all = block.visible[0];
  for (int64_t key = 0; key < seen_by_all; ++key) {
    each([&](auto v) KERNELS_LAMBDA { greatest[v] = hn::Max(load(d, at(key, v)), greatest[v]); });
  }
  for (int64_t key = seen_by_all; key < block.keys; ++key) {
    each([&](auto v) KERNELS_LAMBDA {
      const auto sees = hn::Gt(hn::LoadU(counts, block.visible + v * kWidth),
                               hn::Set(counts, static_cast<int32_t>(key)));
      const V score =
          hn::IfThenElse(hn::RebindMask(d, sees), load(d, at(key, v)), hn::Set(d, kHidden));
      store(score, d, at(key, v));
      greatest[v] = hn::Max(score, greatest[v]);
    });
  }

  V total[kVectors];
  each([&](auto v) KERNELS_LAMBDA { total[v] = hn::Zero(d); });
  const auto weigh = [&](int64_t key, int v) KERNELS_LAMBDA {
    return weight_of(load(d, at(key, v)), greatest[v], scale);
  };
  int64_t key = 0;
  for (; kPairs && key + 1 < block.keys; key += 2) {
    each([&](auto v) KERNELS_LAMBDA {
      const V first = weigh(key, v);
      const V second = weigh(key + 1, v);
      total[v] = hn::Add(total[v], hn::Add(first, second));
      store(pair_up(first, second), d, at(key / 2, v));
    });
  }
  for (; key < block.keys; ++key) {
    each([&](auto v) KERNELS_LAMBDA {
      const V weight = weigh(key, v);
      total[v] = hn::Add(total[v], weight);
      kPairs ? store(pair_up(weight, hn::Zero(d)), d, at(key / 2, v))
             : store(weight, d, at(key, v));
    });
  }

  V shrink[kVectors];
  each([&](auto v) KERNELS_LAMBDA {
    shrink[v] = weight_of(load(d, block.greatest + v * kWidth), greatest[v], scale);
    store(greatest[v], d, block.greatest + v * kWidth);
    store(hn::MulAdd(load(d, block.total + v * kWidth), shrink[v], total[v]), d,
          block.total + v * kWidth);
  });
  for (int64_t row = 0; row < block.head_size; ++row) {
    each([&](auto v) KERNELS_LAMBDA {
      float* sum = block.sums + row * block.sums_row + v * kWidth;
      store(hn::Mul(load(d, sum), shrink[v]), d, sum);
    });
  }
}

template <bool kPairs>
void by_key(const SoftmaxBlock& block) {
  unroll<kTileVectors>([&](auto index) {
    if (block.queries == (index + 1) * kWidth) weigh_columns<index + 1, kPairs>(block);
  });
}

void by_query(const SoftmaxBlock& block) {
  const Tag<float> d;
  const V scale = hn::Set(d, block.scale);
  const int64_t padded = round_up(block.keys, kWidth);
  for (int64_t query = 0; query < block.queries; ++query) {
    float* scores = block.scores + query * block.scores_row;
    const int64_t seen = block.visible[query];
    for (int64_t key = round_down(seen, kWidth); key < padded; key += kWidth) {
      const auto sees = hn::FirstN(d, std::max<int64_t>(0, seen - key));
      store(hn::IfThenElse(sees, load(d, scores + key), hn::Set(d, kHidden)), d, scores + key);
    }
    const V before = hn::Set(d, block.greatest[query]);
    V greatest = before;
    for (int64_t key = 0; key < padded; key += kWidth)
      greatest = hn::Max(load(d, scores + key), greatest);
    greatest = hn::MaxOfLanes(d, greatest);
    V total = hn::Zero(d);
    for (int64_t key = 0; key < padded; key += kWidth) {
      const V weight = weight_of(load(d, scores + key), greatest, scale);
      total = hn::Add(total, weight);
      store(weight, d, scores + key);
    }
    const V shrink = weight_of(before, greatest, scale);
    block.greatest[query] = hn::GetLane(greatest);
    block.total[query] = block.total[query] * hn::GetLane(shrink) + hn::ReduceSum(d, total);
    float* sums = block.sums + query * block.sums_row;
    for (int64_t done = 0; done < block.head_size; done += kWidth)
      store(hn::Mul(load(d, sums + done), shrink), d, sums + done);
  }
}

template <class Out>
bool normalise(const attention::Normalisation& arguments) {
  const Tag<float> d;
  const attention::Normalisation job = arguments;
  // x − x is 0 unless x is a NaN or infinite.
  V spoiled = hn::Zero(d);
  for (int64_t row = 0; row < job.rows; ++row) {
    const float* sums = job.sums + row * job.sums_row;
    Out* out = static_cast<Out*>(job.out) + row * job.out_row;
    const float total = job.total[row * job.total_step];
    const V scale = hn::Set(d, total == 0 ? 0 : 1 / total);
    const auto step = [&](int64_t done, auto... count) KERNELS_LAMBDA {
      const V values = load(d, sums + done, count...);
      spoiled = hn::Or(spoiled, hn::Sub(values, values));
      store(hn::Mul(values, scale), d, out + done, count...);
    };
    int64_t done = 0;
    for (; done + kWidth <= job.head_size; done += kWidth) step(done);
    if (done < job.head_size) step(done, job.head_size - done);
  }
  return !hn::AllFalse(d, hn::IsNaN(spoiled));
}

}  // namespace

attention::SoftmaxKernels softmax_kernels_for(DType out) {
  return {&by_key<false>, &by_key<kHasPairs>, &by_query,
          out == DType::f32   ? &normalise<float>
          : out == DType::f16 ? &normalise<Float16>
                              : &normalise<BFloat16>};
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::attention::SoftmaxKernels kernels::attention::softmax_kernels(Isa isa, DType out) {
  return KERNELS_FOR_ISA(isa, softmax_kernels_for(out));
}
#endif
