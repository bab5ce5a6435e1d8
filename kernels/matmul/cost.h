// Estimates how long a plan takes.
#pragma once

#include "kernels/matmul/plan.h"

namespace kernels::gemm {

/// Cycles for all tasks on one core. Only the order of the estimates matters: the constants are a
/// core with two multipliers and two loads a cycle, fitted to timings of random shapes.
double estimate_cycles(const Plan& plan);

}  // namespace kernels::gemm
