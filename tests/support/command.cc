#include "tests/support/command.h"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <format>
#include <fstream>
#include <sstream>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/text.h"
#include "tests/support/cases.h"

namespace bench::test {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "kernels_bench_test_XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("can't create " + pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& contents) const {
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

std::string read_file(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

Outcome shell(const std::string& command) {
  const Scratch scratch;
  const Stopwatch watch;
  // NOLINTNEXTLINE(bugprone-command-processor): the tests type what a user would
  const int status = std::system(
      std::format("PATH={}:\"$PATH\"; ({}) >{} 2>{} </dev/null", shell_word(build_dir().string()),
                  command, shell_word(scratch / "out"), shell_word(scratch / "err"))
          .c_str());
  return {WEXITSTATUS(status), read_file(scratch / "out"), read_file(scratch / "err"),
          watch.seconds()};
}

void expect_rejected(const std::string& command, const std::string& cause) {
  const Outcome outcome = shell(command);
  EXPECT_EQ(outcome.status, 2) << command;
  EXPECT_EQ(outcome.out, "") << command;
  EXPECT_THAT(outcome.err, testing::HasSubstr(cause)) << command;
}

}  // namespace bench::test
