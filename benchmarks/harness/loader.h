// The harness's side of the C boundary: a module, loaded and opened as a Backend.
#pragma once

#include <memory>
#include <string>

#include "benchmarks/api/backend.h"

namespace bench {

/// Its identity's details hold its "build_id". Throws, with the reason, if it can't be loaded or
/// opened. The library stays mapped for good, since its thread pools may outlive it.
std::unique_ptr<Backend> load_module(const std::string& path, Settings settings);

}  // namespace bench
