// What the libFuzzer targets share. A parser may refuse its input in the way that it documents, and
// do nothing worse.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <format>
#include <string>
#include <string_view>

#include "benchmarks/harness/output.h"
#include "benchmarks/harness/text.h"

namespace bench::fuzz {

/// Each target defines it. It may throw UsageError.
void parse(std::string_view input);

/// The path of a file in memory that holds `contents` until the next call.
inline std::string file_with(std::string_view contents) {
  static const int kDescriptor = memfd_create("input", 0);
  if (ftruncate(kDescriptor, 0) != 0 || lseek(kDescriptor, 0, SEEK_SET) != 0) std::abort();
  write_all(kDescriptor, contents, "the input");
  return std::format("/proc/self/fd/{}", kDescriptor);
}

inline void expect(bool condition) {
  if (!condition) std::abort();
}

}  // namespace bench::fuzz
