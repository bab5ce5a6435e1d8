// Picks one instruction set's copy of a kernel by a plan's own choice, so that, unlike Highway's
// process-wide dispatch, two plans can differ.
//
// A kernel file compiles its body once an instruction set:
//
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "kernels/family/file.cc"
//   #include <hwy/foreach_target.h>
//
//   #include "kernels/core/simd-inl.h"
//   HWY_BEFORE_NAMESPACE();
//   namespace kernels::HWY_NAMESPACE { void scale(float* x, int64_t n) { ... } }
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   auto kernels::scale_for(Isa isa) { return KERNELS_FOR_ISA(isa, scale); }
//   #endif
#pragma once

#include <hwy/detect_targets.h>

#include "kernels/core/execution.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define KERNELS_ISA_CASE(isa, value, space, ...) \
  (isa) == ::kernels::Isa::value ? space::__VA_ARGS__:
// NOLINTEND(bugprone-macro-parentheses)

#if HWY_TARGETS & HWY_AVX2 & ~HWY_STATIC_TARGET
#define KERNELS_CASE_AVX2(isa, ...) KERNELS_ISA_CASE(isa, avx2, N_AVX2, __VA_ARGS__)
#else
#define KERNELS_CASE_AVX2(isa, ...)
#endif

#if HWY_TARGETS & HWY_AVX3 & ~HWY_STATIC_TARGET
#define KERNELS_CASE_AVX3(isa, ...) KERNELS_ISA_CASE(isa, avx512, N_AVX3, __VA_ARGS__)
#else
#define KERNELS_CASE_AVX3(isa, ...)
#endif

#if HWY_TARGETS & HWY_AVX3_ZEN4 & ~HWY_STATIC_TARGET
#define KERNELS_CASE_ZEN4(isa, ...) KERNELS_ISA_CASE(isa, avx512_bf16, N_AVX3_ZEN4, __VA_ARGS__)
#else
#define KERNELS_CASE_ZEN4(isa, ...)
#endif

/// The expression after `isa` (a function, a call or a constant), looked up in that instruction
/// set's namespace. `isa` comes from Execution::resolved(). Use it under `#if HWY_ONCE`.
#define KERNELS_FOR_ISA(isa, ...)                                          \
  (static_cast<void>(isa),                                                 \
   KERNELS_CASE_ZEN4(isa, __VA_ARGS__) KERNELS_CASE_AVX3(isa, __VA_ARGS__) \
       KERNELS_CASE_AVX2(isa, __VA_ARGS__) HWY_STATIC_NAMESPACE::__VA_ARGS__)
