#include "kernels/tensor/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/unary_blocks.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/functions-inl.h"
#include "kernels/tensor/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

// The CPUs without AVX-512 don't look far enough ahead to overlap these long chains themselves.
#if HWY_TARGET == HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
#define KERNELS_INTERLEAVED [[gnu::optimize("schedule-insns", "sched-pressure")]]
#else
#define KERNELS_INTERLEAVED
#endif

template <Unary kFunction, class Stored>
KERNELS_INTERLEAVED void unary_block(const tensor::Block& block) {
  using Lane = Compute<Stored>;
  map_block<Stored, Lane,
            tensor::is_cheap(kFunction)         ? 2
            : kAvx512 || HWY_TARGET == HWY_AVX2 ? 4
                                                : 3>(block, [](auto x, auto alpha) KERNELS_LAMBDA {
    return evaluate<kFunction>(Tag<Lane>(), x, alpha);
  });
}

#undef KERNELS_INTERLEAVED

template <class Stored, int... kFunction>
tensor::BlockKernel unary_block_for(Unary function,
                                    std::integer_sequence<int, kFunction...> /*all*/) {
  static constexpr tensor::BlockKernel kKernels[] = {
      unary_block<static_cast<Unary>(kFunction), Stored>...};
  return kKernels[static_cast<int>(function)];
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::tensor {

BlockKernel unary_kernel(Isa isa, Unary function, DType dtype) {
  constexpr auto kAll = std::make_integer_sequence<int, static_cast<int>(Unary::step) + 1>();
  require(function >= Unary::exp && function <= Unary::step, "apply: there is no unary function ",
          static_cast<int>(function));
  return visit_floating(dtype, [&]<class T>(T /*zero*/) {
    return KERNELS_FOR_ISA(isa, unary_block_for<T>(function, kAll));
  });
}

}  // namespace kernels::tensor
#endif
