// How the library refuses a wrong call.
#pragma once

#include <sstream>
#include <stdexcept>

namespace kernels {

/// Throws std::invalid_argument, with the parts streamed together as its message.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  message.imbue(std::locale::classic());
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

/// Refuses unless `condition` holds. Messages start with the operation and name the argument.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]]
    refuse(parts...);
}

}  // namespace kernels
