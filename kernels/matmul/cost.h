// Estimates how long a plan takes, from counts of what it does.
#pragma once

#include "kernels/matmul/plan.h"

namespace kernels::gemm {

/// Cycles for all tasks on one core. It is the order of the estimates that matters.
double estimate_cycles(const Plan& plan);

/// Cycles until the last of the plan's threads is done.
double estimate_threaded_cycles(const Plan& plan);

/// Whether tiles would spend most of their time waiting for a right operand that fits the second
/// cache, should it not be there.
bool waits_if_cold(const Plan& plan);

}  // namespace kernels::gemm
