// Writing results so that a failure is noticed and a file is always whole. Errors are UsageErrors.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace bench {

/// `what` names the destination in an error.
void write_all(int descriptor, std::string_view text, std::string_view what);

void print(std::string_view text);

class OutputFile {
 public:
  /// Checks that it can be written, and leaves what it holds.
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// A device or a pipe can be written only once.
  bool rewritable() const { return stream_ < 0; }

  /// Replaces a regular file's contents atomically.
  void write(std::string_view text) const;

 private:
  std::filesystem::path temporary() const;

  std::filesystem::path path_;
  int stream_ = -1;
};

}  // namespace bench
