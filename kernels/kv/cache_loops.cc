// The loops that read a cache, compiled for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kv/cache_loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/kv/fused-inl.h"
#include "kernels/kv/score-inl.h"

namespace kernels::HWY_NAMESPACE::kv_loops {
constexpr CacheLoops kCacheLoops = {score, attend, finish};
}

#if HWY_ONCE
const kernels::kv::CacheLoops& kernels::kv::cache_loops(Isa isa) {
  return KERNELS_FOR_ISA(isa, kv_loops::kCacheLoops);
}
#endif
