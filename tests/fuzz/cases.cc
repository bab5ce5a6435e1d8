// Case files, and the specs in them. A case's name gives that very case.
#include "benchmarks/harness/suites.h"
#include "tests/fuzz/fuzzer.h"

void bench::fuzz::parse(std::string_view input) {
  // Each range multiplies the cases by up to 40.
  if (std::ranges::count(input, '.') > 4) return;
  const Instance last = parse_case_list(input, "input").back();
  try {
    expect(parse_cases(last.name).front().name == last.name);
  } catch (const UsageError&) {
    expect(false);
  }
  expect(last.flops >= 0 && last.bytes_written > 0);
}
