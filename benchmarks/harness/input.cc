#include "benchmarks/harness/input.h"

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "benchmarks/harness/text.h"

namespace bench {

std::string read_text_file(const std::string& path, size_t most_bytes) {
  std::error_code unsized;
  bool too_large = std::filesystem::file_size(path, unsized) > most_bytes && !unsized;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 1 << 16> block{}; file && !too_large;
       too_large = text.size() > most_bytes) {
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  if (too_large) reject("{} is larger than {} MiB, the limit", printable(path), most_bytes >> 20);
  if (!file.eof()) reject("can't read {}: {}", printable(path), std::strerror(errno));
  if (text.find('\0') != std::string::npos)
    reject("{} is UTF-16 or binary; save it as UTF-8 text", printable(path));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace bench
