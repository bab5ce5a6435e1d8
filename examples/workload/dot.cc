// A new workload, in a program of its own: dot_bench --case=dot/n:1024..65536
#include <cmath>

#include "benchmarks/api/workload.h"
#include "benchmarks/harness/app.h"

namespace {

using bench::DType;

bench::Signature signature(const bench::Case& keys) {
  const int64_t n = keys.integer("n");
  return {.inputs = {{"x", DType::f32, {n}}, {"y", DType::f32, {n}}},
          .output = {"out", DType::f32, {}},
          .flops = 2.0 * n};
}

bench::Expected reference(const bench::Case& /*keys*/, const bench::Tensors& inputs,
                          bench::Random& /*random*/) {
  double sum = 0;
  double magnitude = 0;
  for (int64_t i = 0; i < inputs[0].size(); ++i) {
    sum += inputs[0][i] * inputs[1][i];
    magnitude += std::abs(inputs[0][i] * inputs[1][i]);
  }
  return {.values = {sum}, .bounds = {bench::sum_bound(inputs[0].size(), magnitude, DType::f32)}};
}

const bench::Registration kDot({
    .op = "dot",
    .family = "vectors",
    .summary = "the inner product of two vectors",
    .keys = {bench::Key::size("n")},
    .signature = signature,
    .reference = reference,
    .draw = [](bench::Random& random) { return "n:" + std::to_string(random.size(1, 1 << 26)); },
});

}  // namespace

int main(int argc, char** argv) { return bench::run_main(argc, argv); }
