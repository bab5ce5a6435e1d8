// Tests that run on `native` for every operation that has a workload.
#pragma once

#include <gtest/gtest.h>

#include "benchmarks/harness/loader.h"
#include "benchmarks/harness/trial.h"
#include "tests/support/cases.h"

namespace bench::test {

inline std::unique_ptr<Backend> open_native(kernels::Execution execution) {
  return load_module(build_dir() / "modules/native.so",
                     {.threads = execution.threads,
                      .check_only = true,
                      .isa = std::string(name_of(execution.resolved().isa))});
}

/// The parameter is an operation.
class EveryOperation : public testing::TestWithParam<std::string> {
 protected:
  /// Random cases of a range of nominal times; other tests draw other ones.
  static std::vector<Instance> draw(int count, double least, double most) {
    Random random(1, testing::UnitTest::GetInstance()->current_test_info()->name());
    std::vector<Instance> cases(count);
    for (Instance& instance : cases)
      instance = draw_case(*find_workload(GetParam()), random, least, most);
    return cases;
  }
};

inline auto every_operation() {
  std::vector<std::string> ops;
  for (const Workload* workload : workloads()) ops.push_back(workload->op);
  return testing::ValuesIn(ops);
}

inline std::string operation_name(const testing::TestParamInfo<std::string>& test) {
  return test.param;
}

}  // namespace bench::test
