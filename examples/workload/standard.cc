// A back end for the new workload.
#include <numeric>

#include "benchmarks/module/module.h"

std::unique_ptr<bench::Module> bench::open_module(const Settings& settings) {
  return std::make_unique<Module>(settings,
                                  Identity{.version = "C++23", .kernel = "transform_reduce"});
}

const bench::Operation kDot("dot", [](const bench::Request& request) -> bench::Prepared {
  return {[n = request.integer("n")](const bench::Buffers& buffers) {
    const auto* x = buffers.in<float>(0);
    *buffers.out<float>() = std::transform_reduce(x, x + n, buffers.in<float>(1), 0.F);
  }};
});
