// `native`: this project's CPU kernels, through the library's public API alone.
#pragma once

#include "benchmarks/module/module.h"
#include "kernels/core/execution.h"

namespace bench {

/// The threads and instruction set that the run asks for.
kernels::Execution execution_of(const Request& request);

}  // namespace bench
