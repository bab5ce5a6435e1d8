#include "tests/fuzz/fuzzer.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  bench::fuzz::parse({data, size});
  return 0;
} catch (const bench::UsageError&) {
  return 0;
}
