// Reading a user's text file.
#pragma once

#include <string>

namespace bench {

/// Without its byte-order mark. Throws UsageError if it can't be read, has more than `most_bytes`,
/// or is UTF-16.
std::string read_text_file(const std::string& path, size_t most_bytes);

}  // namespace bench
