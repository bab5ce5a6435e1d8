// For the peers that are compiled here, whose instruction set is fixed by the build.
#pragma once

#include "benchmarks/api/backend.h"

namespace bench {

/// Refuses a cap on the peers that is below the vectors that this file is compiled for.
inline void require_within_cap(const Settings& settings) {
#if defined(__AVX512F__)
  const bool wider = settings.peer_isa == "AVX2" || settings.peer_isa == "SSE2";
#elif defined(__AVX__)
  const bool wider = settings.peer_isa == "SSE2";
#else
  const bool wider = false;
#endif
  kernels::require(!wider, "it is compiled for wider vectors than ", settings.peer_isa,
                   "; configure with -DKERNELS_PEER_ARCH=",
                   settings.peer_isa == "AVX2" ? "haswell" : "x86-64", " to cap it");
}

}  // namespace bench
