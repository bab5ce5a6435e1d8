#pragma once

#include "benchmarks/harness/roster.h"

namespace bench {

/// The whole program, with the workloads that are linked in. Returns the exit status: 0 all well,
/// 1 a failed row, 2 bad usage or input, 128 plus the signal if interrupted.
/// With `find_peers` it also takes --peer.
int run_main(int argc, char** argv, const FindPeers& find_peers = {});

}  // namespace bench
