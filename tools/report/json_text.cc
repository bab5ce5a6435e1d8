#include "tools/report/json_text.h"

#include "benchmarks/harness/input.h"
#include "benchmarks/harness/text.h"

namespace report {
namespace {

using bench::reject;

/// Objects keep their order, at the price of a linear search for each key.
constexpr int kMostKeys = 4096;

/// The length of the word for a number that isn't finite, if `text` starts with one.
size_t non_finite_length(std::string_view text) {
  const size_t sign = text.starts_with('-') ? 1 : 0;
  for (const std::string_view word : {"NaN", "nan", "Infinity", "inf"}) {
    if (text.substr(sign).starts_with(word)) return sign + word.size();
  }
  return 0;
}

/// Replaces those words with null, and enforces the limits.
std::string made_strict(std::string_view text) {
  std::string strict;
  strict.reserve(text.size());
  std::vector<int> keys;
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quoted && letter == '\\' && at + 1 < text.size()) {
      strict += text.substr(at++, 2);
      continue;
    }
    quoted = quoted != (letter == '"');
    if (!quoted && (letter == '{' || letter == '[')) keys.push_back(0);
    if (!quoted && (letter == '}' || letter == ']') && !keys.empty()) keys.pop_back();
    if (keys.size() > kDeepestNesting)
      reject("it is nested more than {} deep, the limit", kDeepestNesting);
    if (!quoted && letter == ':' && !keys.empty() && ++keys.back() > kMostKeys)
      reject("an object has more than {} keys, the limit", kMostKeys);
    const size_t special = quoted ? 0 : non_finite_length(text.substr(at));
    if (special == 0) {
      strict += letter;
    } else {
      strict += "null";
      at += special - 1;
    }
  }
  return strict;
}

}  // namespace

Json read_json(const std::string& path) {
  const std::string text = bench::read_text_file(path, kLargestFile);
  try {
    if (bench::trim(text).empty()) reject("it is empty");
    return Json::parse(made_strict(text));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    const bool ends_early = message.find("unexpected end of input") != std::string_view::npos ||
                            message.find("missing closing quote") != std::string_view::npos;
    reject("{}: {}: {}", bench::printable(path), ends_early ? "the JSON is truncated" : "not JSON",
           bench::excerpt(message.substr(message.find("] ") + 2)));
  } catch (const bench::UsageError& error) {
    reject("{}: {}", bench::printable(path), error.what());
  }
}

std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace report
