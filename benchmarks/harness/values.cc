#include "benchmarks/harness/values.h"

#include <charconv>
#include <cmath>
#include <format>

#include "benchmarks/harness/text.h"

namespace bench {
namespace {

template <class Number>
Number parse_number(const Key& key, std::string_view text, std::string_view wanted) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::result_out_of_range) reject("{}:{} overflows", key.name, excerpt(text));
  if (error != std::errc() || stop != text.data() + text.size() || !std::isfinite(number)) {
    reject("{}: '{}' is not {}", key.name, excerpt(text), wanted);
  }
  return number;
}

int64_t parse_integer(const Key& key, std::string_view text) {
  const auto number = parse_number<int64_t>(key, text, "a whole number");
  if (number < key.least) reject("{} has {}, but must be at least {}", key.name, number, key.least);
  if (number >= kSizeLimit) reject("{}:{} overflows the limit of 2^40", key.name, number);
  return number;
}

std::string canonical_list(const Key& key, std::string_view text, char separator) {
  std::vector<std::string> entries;
  double elements = 1;
  for (const std::string_view piece : split(text, separator)) {
    const int64_t entry = parse_integer(key, piece);
    entries.push_back(std::to_string(entry));
    if (key.kind == Key::Kind::shape) elements *= static_cast<double>(entry);
    if (entries.size() > kernels::kMaxRank)
      reject("{} has more than {} axes", key.name, kernels::kMaxRank);
  }
  if (elements >= kSizeLimit)
    reject("{}:{} overflows the limit of 2^40 elements", key.name, excerpt(text));
  return join(entries, {&separator, 1});
}

}  // namespace

std::string canonical_value(const Key& key, std::string_view text) {
  if (text.empty()) reject("key '{}' has an empty value", key.name);
  if (std::ranges::count(key.words, text) > 0) return std::string(text);
  switch (key.kind) {
    case Key::Kind::integer:
      return std::to_string(parse_integer(key, text));
    case Key::Kind::bits:
      return std::to_string(parse_number<uint64_t>(key, text, "a whole number of 0 or more"));
    case Key::Kind::real:
      return std::format("{}", parse_number<double>(key, text, "a finite number"));
    case Key::Kind::shape:
      return canonical_list(key, text, 'x');
    case Key::Kind::axes:
      return canonical_list(key, text, '_');
    case Key::Kind::choice:
      break;
  }
  reject_unknown(key.name, text, key.words);
}

std::vector<std::string> sweep_values(const Key& key, std::string_view text) {
  std::vector<std::string> values;
  for (const std::string_view item : split(text, ',')) {
    // `1,024` would otherwise run 1 and 24.
    if (!values.empty() && item.size() == 3 && item[0] == '0' && key.kind != Key::Kind::real &&
        key.kind != Key::Kind::axes) {
      reject("{}:{} is ambiguous: a comma sweeps, so write numbers without separators", key.name,
             excerpt(text));
    }
    const size_t dots = item.find("..");
    if (dots == std::string_view::npos) {
      values.push_back(canonical_value(key, item));
      continue;
    }
    const int64_t first = parse_integer(key, trim(item.substr(0, dots)));
    const int64_t last = parse_integer(key, trim(item.substr(dots + 2)));
    if (first < 1 || last < first) {
      reject("{}:{} must double from 1 or more up to a larger number", key.name, excerpt(item));
    }
    for (int64_t value = first; value <= last; value *= 2) {
      values.push_back(canonical_value(key, std::to_string(value)));
    }
  }
  return values;
}

}  // namespace bench
