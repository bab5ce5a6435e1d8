// Policies. One that is read is written and read again unchanged.
#include "kernels/tuning/policy.h"
#include "tests/fuzz/fuzzer.h"

void bench::fuzz::parse(std::string_view input) {
  kernels::Policy policy;
  try {
    policy = kernels::Policy::parse(input);
  } catch (const std::invalid_argument&) {
    return;
  }
  expect(kernels::Policy::parse(policy.text()).text() == policy.text());
  policy.find({"a", "b", 1});
}
