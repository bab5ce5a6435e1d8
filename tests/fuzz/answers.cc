// What subprocesses print: the replies of the protocol, and the output of programs.
#include <cmath>

#include "benchmarks/api/backend.h"
#include "tests/fuzz/fuzzer.h"
#include "tools/extern/answers.h"

void bench::fuzz::parse(std::string_view input) {
  for (const double value : peers::read_printed(std::string(input), 1).values)
    expect(std::isfinite(value));
  expect(std::isfinite(peers::figure(input, "50,").value_or(0)));
  try {
    expect(std::isfinite(peers::number_in(peers::read_reply(input, "time 1").value).value_or(0)));
    peers::TimedRow row;
    row.match = [](const std::string& line) {
      return line.empty() ? std::nullopt : std::optional(line);
    };
    expect(peers::seconds_in(input, row) > 0);
  } catch (const std::runtime_error& refusal) {
    expect(*refusal.what() != 0 || input.find(char{0}) != input.npos);
  }
}
