// Include this first in a kernel file that uses nothing beyond plain AVX-512: it then compiles one
// copy fewer. Dispatch with KERNELS_FOR_ISA(without_bf16(isa), ...).
#pragma once

#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES)

#include "kernels/core/execution.h"

namespace kernels {

constexpr Isa without_bf16(Isa isa) { return isa == Isa::avx512_bf16 ? Isa::avx512 : isa; }

}  // namespace kernels
