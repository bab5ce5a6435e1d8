// How a user names one of several devices.
#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace kernels {

/// Whether `selector` is empty, the device's index, or a part of its name in any case.
inline bool selects(std::string_view selector, size_t index, std::string_view name) {
  // A longer number, such as 4090, is part of a name.
  constexpr size_t kIndexDigits = 2;
  if (selector.empty()) return true;
  if (selector.size() <= kIndexDigits && selector.find_first_not_of("0123456789") == selector.npos)
    return std::stoul(std::string(selector)) == index;
  const auto same = [](unsigned char left, unsigned char right) {
    return std::tolower(left) == std::tolower(right);
  };
  return std::search(name.begin(), name.end(), selector.begin(), selector.end(), same) !=
         name.end();
}

}  // namespace kernels
