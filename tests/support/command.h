// Runs the built programs as a user would.
#pragma once

#include <filesystem>
#include <string>

namespace bench::test {

/// A folder that is removed with everything in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  std::string operator/(const std::string& name) const { return path_ / name; }

  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& contents) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::string& path);

struct Outcome {
  int status;
  std::string out;
  std::string err;
  double seconds;
};

/// Runs a shell command with the build folder first on PATH.
Outcome shell(const std::string& command);

/// Expects exit status 2, nothing on the standard output, and `cause` in the message.
void expect_rejected(const std::string& command, const std::string& cause);

}  // namespace bench::test
