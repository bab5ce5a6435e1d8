#include "benchmarks/harness/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <format>
#include <fstream>

#include "benchmarks/harness/text.h"

namespace bench {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void reject_write(std::string_view what, int error = errno) {
  reject("can't write {}: {}", printable(what), std::strerror(error));
}

}  // namespace

void write_all(int descriptor, std::string_view text, std::string_view what) {
  do {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) reject_write(what);
    text.remove_prefix(std::max<ssize_t>(written, 0));
  } while (!text.empty());
}

void print(std::string_view text) { write_all(STDOUT_FILENO, text, "the standard output"); }

OutputFile::OutputFile(const std::string& path) : path_(path) {
  std::error_code error;
  const bool present = fs::exists(path_, error);
  // /dev/stdout and /dev/fd/N may lead to a regular file that a shell has open.
  if ((present && !fs::is_regular_file(path_)) || path.starts_with("/dev/std") ||
      path.starts_with("/dev/fd/")) {
    stream_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (stream_ < 0) reject_write(path);
    write_all(stream_, "", path);
    return;
  }
  if (present) path_ = fs::canonical(path_);
  if ((present && access(path.c_str(), W_OK) != 0) || !std::ofstream(temporary()))
    reject_write(path);
  fs::remove(temporary());
}

OutputFile::~OutputFile() {
  if (stream_ >= 0) close(stream_);
}

fs::path OutputFile::temporary() const {
  return std::format("{}.{}.tmp", path_.string(), getpid());
}

void OutputFile::write(std::string_view text) const {
  if (stream_ >= 0) return write_all(stream_, text, path_.string());
  std::ofstream file(temporary(), std::ios::binary);
  file << text;
  file.close();
  if (file && std::rename(temporary().c_str(), path_.c_str()) == 0) return;
  const int error = errno;
  std::remove(temporary().c_str());
  reject_write(path_.string(), error);
}

}  // namespace bench
