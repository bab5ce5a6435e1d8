#include "benchmarks/harness/text.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <format>
#include <numeric>

namespace bench {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    size_t diagonal = costs[0]++;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = costs[j];
      costs[j] = std::min({replaced, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

}  // namespace

void reject_unknown(std::string_view kind, std::string_view name,
                    const std::vector<std::string>& valid) {
  const std::string shown = excerpt(name);
  const auto distance = [&](const std::string& candidate) {
    return edit_distance(lowercase(shown), lowercase(candidate));
  };
  const auto nearest = std::ranges::min_element(valid, {}, distance);
  const bool close = nearest != valid.end() && distance(*nearest) <= shown.size() / 2 + 1 &&
                     distance(*nearest) < std::max(shown.size(), nearest->size());
  reject("unknown {} '{}'{} (valid: {})", kind, shown,
         close ? std::format("; did you mean '{}'?", *nearest) : "", join(valid, ", "));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& letter : result)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start <= text.size();) {
    const size_t stop = std::min(text.find(separator, start), text.size());
    pieces.push_back(trim(text.substr(start, stop - start)));
    start = stop + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (const std::string& part : parts)
    result.append(&part == parts.data() ? "" : separator).append(part);
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    result += code < 0x20 || code == 0x7F ? std::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return result;
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 160;
  return printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-_=/.:,+").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string result = "'";
  for (const char letter : text) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::string with_prefix(double value, std::string_view unit) {
  constexpr std::array kPrefixes = {"", "k", "M", "G", "T", "P", "E"};
  size_t prefix = 0;
  for (; value >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) value /= 1000;
  return std::format("{:.{}f} {}{}", value,
                     value >= 99.95   ? 0
                     : value >= 9.995 ? 1
                                      : 2,
                     kPrefixes[prefix], unit);
}

double units_per_second(std::string_view unit) {
  return unit == "s" ? 1 : unit == "ms" ? 1e3 : unit == "us" ? 1e6 : 1e9;
}

std::string time_text(double seconds, std::string unit) {
  if (unit.empty())
    unit = seconds < 999.5e-9 ? "ns" : seconds < 999.5e-6 ? "us" : seconds < 0.9995 ? "ms" : "s";
  const double value = seconds * units_per_second(unit);
  const int decimals =
      value > 0 ? std::max(0, 2 - static_cast<int>(std::floor(std::log10(value * 1.0005)))) : 0;
  return std::format("{:.{}f} {:<2}", value, decimals, unit);
}

std::string csv_cell(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char letter : text) cell += letter == '"' ? "\"\"" : std::string(1, letter);
  return cell.find_first_of(",;\"\r\n") == std::string::npos ? cell : "\"" + cell + "\"";
}

double parse_percent(std::string_view flag, std::string_view text) {
  const std::string_view number = trim(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
  double percent = 0;
  const auto [stop, error] = std::from_chars(number.data(), number.data() + number.size(), percent);
  if (error != std::errc() || stop != number.data() + number.size() ||
      !(percent >= 0 && percent <= 1e6)) {
    reject("{}: '{}' is not a percentage of 0 or more", flag, excerpt(text));
  }
  return percent;
}

}  // namespace bench
