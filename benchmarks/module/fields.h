// The names under which the fields of the shared structs cross the module boundary.
#pragma once

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <type_traits>

#include "benchmarks/api/backend.h"

namespace bench {

template <class Visitor>
void for_each_field(Settings& settings, const Visitor& visit) {
  visit("threads", settings.threads);
  visit("cold", settings.cold);
  visit("check_only", settings.check_only);
  visit("isa", settings.isa);
  visit("peer_isa", settings.peer_isa);
  visit("library", settings.library);
  visit("device", settings.device);
  visit("allow_software_device", settings.allow_software_device);
  visit("validate_device", settings.validate_device);
  visit("shader_dir", settings.shader_dir);
  visit("policy", settings.policy);
}

template <class Visitor>
void for_each_field(Identity& identity, const Visitor& visit) {
  visit("version", identity.version);
  visit("kernel", identity.kernel);
  visit("device", identity.device);
  visit("ours", identity.ours);
  visit("handicap", identity.handicap);
}

template <class Visitor>
void for_each_field(MemoryLevel& level, const Visitor& visit) {
  visit("level", level.name);
  visit("capacity", level.capacity);
  visit("read", level.read);
  visit("write", level.write);
  visit("copy", level.copy);
  visit("retained", level.retained);
}

template <class T>
std::string field_text(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value;
  } else {
    std::array<char, 32> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), +value).ptr};
  }
}

template <class T>
T field_value(std::string_view text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::string(text);
  } else {
    decltype(+T()) value{};
    std::from_chars(text.data(), text.data() + text.size(), value);
    return static_cast<T>(value);
  }
}

/// Sets the field of that name, if there is one.
template <class Struct>
void set_field(Struct& target, std::string_view name, std::string_view text) {
  for_each_field(target, [&]<class T>(std::string_view candidate, T& field) {
    if (candidate == name) field = field_value<T>(text);
  });
}

}  // namespace bench
