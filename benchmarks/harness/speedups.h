// Each row's speed-up over its baseline, from paired rounds.
#pragma once

#include <string>
#include <vector>

#include "benchmarks/harness/results.h"
#include "benchmarks/harness/roster.h"

namespace bench {

/// `rows[i]` is that of `contenders[i]`. The baseline is the named back end, or without a name the
/// fastest peer on each row's device. A row whose baseline was not timed gets no speed-up.
void add_speedups(std::vector<Row>& rows, const std::vector<const Contender*>& contenders,
                  const std::string& baseline);

}  // namespace bench
