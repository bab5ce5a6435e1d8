// The manifests of subprocess peers. Nothing that they name is run.
#include "tests/fuzz/fuzzer.h"
#include "tools/extern/manifest.h"

void bench::fuzz::parse(std::string_view input) {
  const peers::Manifest manifest = peers::read_manifest(file_with(input));
  expect(!manifest.name.empty() && manifest.time_limit > 0);
  for (const peers::TimedRow& row : manifest.rows) row.match("took 1.5 ms");
}
