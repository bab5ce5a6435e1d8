#include "benchmarks/harness/probes.h"

#include <benchmark/benchmark.h>
#include <hwy/cache_control.h>

#include "benchmarks/harness/text.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "benchmarks/harness/probes.cc"
#include <hwy/foreach_target.h>

#include "kernels/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = kernels::HWY_NAMESPACE;

template <class T>
T opaque(T value) {
  benchmark::DoNotOptimize(value);
  return value;
}

/// Enough chains to cover two pipes' latency, few enough not to spill.
constexpr int kChains = simd::kRegisters * 3 / 4;

template <class T, class Step>
double burn(int64_t repeats, const Step& step) {
  const simd::Tag<T> d;
  simd::Vector<T> chains[kChains];
  simd::unroll<kChains>([&](auto chain)
                            KERNELS_LAMBDA { chains[chain] = hn::Set(d, opaque<T>(chain)); });
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    simd::unroll<kChains>([&](auto chain) KERNELS_LAMBDA { chains[chain] = step(chains[chain]); });
  }
  auto total = hn::Zero(d);
  simd::unroll<kChains>([&](auto chain) KERNELS_LAMBDA { total = hn::Add(total, chains[chain]); });
  opaque(hn::ReduceSum(d, total));
  return 2.0 * repeats * kChains * simd::kLanes<T>;
}

template <class T>
double burn_multiply_adds(int64_t repeats) {
  const auto half = hn::Set(simd::Tag<T>(), opaque<T>(0.5));
  return burn<T>(repeats, [&](auto chain) KERNELS_LAMBDA { return hn::MulAdd(chain, half, half); });
}

double burn_arithmetic(DType dtype, int64_t repeats) {
#if HWY_NATIVE_DOT_BF16
  if (dtype == DType::bf16) {
    const simd::Tag<float> d;
    const auto ones = hn::BitCast(simd::Tag<hwy::bfloat16_t>(),
                                  hn::Set(simd::Tag<uint16_t>(), opaque<uint16_t>(0x3F80)));
    auto unused = hn::Zero(d);
    return 2 * burn<float>(repeats, [&](auto chain) KERNELS_LAMBDA {
             return hn::ReorderWidenMulAccumulate(d, ones, ones, chain, unused);
           });
  }
#endif
  return dtype == DType::f64 ? burn_multiply_adds<double>(repeats)
                             : burn_multiply_adds<float>(repeats);
}

using Word = uint32_t;
constexpr int kUnroll = 8;
constexpr int kWords = simd::kLanes<Word>;

/// Calls `visit(slot, offset)` for every vector of `count` words, walking `kStreams` parts at once.
template <int kStreams, class Visit>
HWY_INLINE void sweep(int64_t count, int64_t repeats, const Visit& visit) {
  constexpr int kRun = kUnroll / kStreams;
  const int64_t part = count / kStreams;
  for (int64_t repeat = 0; repeat < repeats; ++repeat) {
    for (int64_t offset = 0; offset < part; offset += kRun * kWords) {
      simd::unroll<kUnroll>([&](auto slot) KERNELS_LAMBDA {
        visit(slot, slot / kRun * part + offset + slot % kRun * kWords);
      });
    }
    benchmark::ClobberMemory();
  }
}

template <int kStreams, bool kBypassCache>
void move_words(Traffic traffic, Word* words, int64_t count, int64_t repeats) {
  const simd::Tag<Word> d;
  const auto put = [&](auto vector, Word* to) KERNELS_LAMBDA {
    if constexpr (kBypassCache) return hn::Stream(vector, d, to);
    hn::Store(vector, d, to);
  };
  if (traffic == Traffic::read) {
    simd::Vector<Word> seen[kUnroll];
    simd::unroll<kUnroll>([&](auto slot) KERNELS_LAMBDA { seen[slot] = hn::Zero(d); });
    sweep<kStreams>(count, repeats, [&](auto slot, int64_t at) KERNELS_LAMBDA {
      seen[slot] = hn::Xor(seen[slot], hn::Load(d, words + at));
    });
    simd::unroll<kUnroll>([&](auto slot) KERNELS_LAMBDA { opaque(hn::ReduceSum(d, seen[slot])); });
  } else if (traffic == Traffic::write) {
    const auto value = hn::Iota(d, opaque<Word>(1));
    sweep<kStreams>(count, repeats,
                    [&](auto /*slot*/, int64_t at) KERNELS_LAMBDA { put(value, words + at); });
  } else {
    sweep<kStreams>(count / 2, repeats, [&](auto /*slot*/, int64_t at) KERNELS_LAMBDA {
      put(hn::Load(d, words + at), words + count / 2 + at);
    });
  }
  if constexpr (kBypassCache) hwy::FlushStream();
}

double move_memory(Traffic traffic, int style, std::span<std::byte> data, int64_t repeats) {
  const auto move = style == 0                 ? move_words<1, false>
                    : style == 1               ? move_words<4, false>
                    : traffic == Traffic::read ? move_words<8, false>
                                               : move_words<2, true>;
  move(traffic, reinterpret_cast<Word*>(data.data()), data.size() / sizeof(Word), repeats);
  return static_cast<double>(data.size()) * repeats;
}

}  // namespace bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bench {
namespace {

/// The names of this CPU's instruction sets, in the order of kernels::Isa.
std::vector<std::string> supported_isas() {
  const int64_t targets = hwy::SupportedTargets();
  std::vector<std::string> names = {HWY_ARCH_X86 ? "SSE2" : "NEON"};
  if ((targets & HWY_AVX2) != 0) names.emplace_back("AVX2");
  if ((targets & HWY_AVX3) != 0) names.emplace_back("AVX3");
  if ((targets & (HWY_AVX3_ZEN4 | HWY_AVX3_SPR)) != 0) names.emplace_back("AVX3_ZEN4");
  return names;
}

kernels::Isa best_isa() {
  static const auto kBest = static_cast<kernels::Isa>(supported_isas().size() - 1);
  return kBest;
}

}  // namespace

double burn_arithmetic(DType dtype, int64_t repeats) {
  return KERNELS_FOR_ISA(best_isa(), burn_arithmetic(dtype, repeats));
}

double move_memory(Traffic traffic, int style, std::span<std::byte> data, int64_t repeats) {
  return KERNELS_FOR_ISA(best_isa(), move_memory(traffic, style, data, repeats));
}

std::string canonical_isa(std::string_view name) {
  std::string wanted = lowercase(trim(name));
  if (wanted == "avx512" || wanted == "avx-512") wanted = "avx3";
  if (wanted == "avx512_bf16") wanted = "avx3_zen4";
  for (const std::string& isa : supported_isas()) {
    if (lowercase(isa) == wanted) return isa;
  }
  reject_unknown("instruction set for this CPU", name, supported_isas());
}

}  // namespace bench
#endif
