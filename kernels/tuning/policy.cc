#include "kernels/tuning/policy.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <iterator>
#include <vector>

#include "kernels/core/error.h"

namespace kernels {
namespace {

constexpr std::string_view kHeading = "kernels-policy";

constexpr std::array<std::pair<std::string_view, int Tuning::*>, 3> kParameters = {
    {{"workgroup", &Tuning::workgroup}, {"tile", &Tuning::tile}, {"splits", &Tuning::splits}}};

/// The parts of `text` between any of `separators`, empty ones left out.
std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t begin = 0; (begin = text.find_first_not_of(separators, begin)) != text.npos;) {
    parts.push_back(text.substr(begin, text.find_first_of(separators, begin) - begin));
    begin += parts.back().size();
  }
  return parts;
}

template <class Integer>
Integer count_from(std::string_view name, std::string_view text) {
  Integer value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size() && value >= 0, name, " is '",
          text, "'; it must be a whole number, 0 or more");
  return value;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
  return lower;
}

}  // namespace

std::string Tuning::text() const {
  std::string text;
  for (const auto& [name, member] : kParameters) {
    if (this->*member == 0) continue;
    text += (text.empty() ? "" : ",") + std::string(name) + "=" + std::to_string(this->*member);
  }
  return text.empty() ? "default" : text;
}

Tuning Tuning::parse(std::string_view text) {
  Tuning tuning;
  const std::vector<std::string_view> words = split(text, ",= \t\r");
  if (words.size() == 1 && words[0] == "default") return tuning;
  require(words.size() % 2 == 0, "tuning '", text, "' is not a list of name=value");
  for (size_t i = 0; i < words.size(); i += 2) {
    const auto* parameter = std::ranges::find_if(
        kParameters, [&](const auto& candidate) { return candidate.first == words[i]; });
    require(parameter != kParameters.end(), "tuning has no parameter '", words[i],
            "'; there are workgroup, tile and splits");
    tuning.*parameter->second = count_from<int>(words[i], words[i + 1]);
  }
  return tuning;
}

Policy Policy::load(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  require(stream && !is_directory(file), "can't read the policy ", file.string());
  return parse(std::string(std::istreambuf_iterator<char>(stream), {}), file.string());
}

Policy Policy::parse(std::string_view text, std::string_view source) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Policy policy;
  bool headed = false;
  std::istringstream lines(lower_case(text));
  const char line_end = text.find('\n') == text.npos ? '\r' : '\n';
  std::string line;
  for (int number = 1; std::getline(lines, line, line_end); ++number) {
    line.erase(std::min(line.find('#'), line.size()));
    const std::vector<std::string_view> words = split(line, " \t\r");
    if (words.empty()) continue;
    try {
      if (!headed) {
        require(words.size() == 2 && words[0] == kHeading, "a policy starts with '", kHeading, " ",
                kVersion, "'");
        require(count_from<int>("the version", words[1]) == kVersion, "this is version ", words[1],
                ", and only version ", kVersion, " is understood; tune again");
        headed = true;
        continue;
      }
      require(words.size() >= 4, "an entry is a device, a kernel, a size and a tuning");
      policy.set(
          {std::string(words[0]), std::string(words[1]), count_from<int64_t>("size", words[2])},
          Tuning::parse(std::string_view(line).substr(words[3].data() - line.data())));
    } catch (const std::invalid_argument& error) {
      refuse(source, ":", number, ": ", error.what());
    }
  }
  require(headed, source, ": it is empty; a policy starts with '", kHeading, " ", kVersion, "'");
  return policy;
}

std::string Policy::text() const {
  std::string text =
      std::string(kHeading) + " " + std::to_string(kVersion) + "\n# device kernel size tuning\n";
  for (const auto& [key, tuning] : entries_) {
    text += key.device + " " + key.kernel + " " + std::to_string(key.size) + " " + tuning.text();
    text += "\n";
  }
  return text;
}

void Policy::set(const PolicyKey& key, const Tuning& tuning) {
  for (const std::string& word : {key.device, key.kernel}) {
    require(!word.empty() && word.find_first_of(" \t\r\n#") == word.npos, "policy: '", word,
            "' must be one word");
  }
  entries_[{lower_case(key.device), lower_case(key.kernel), key.size}] = tuning;
}

Tuning Policy::find(const PolicyKey& key) const {
  const PolicyKey first = {lower_case(key.device), lower_case(key.kernel), 0};
  Tuning nearest;
  double least = kReach;
  for (auto entry = entries_.lower_bound(first);
       entry != entries_.end() && entry->first.device == first.device &&
       entry->first.kernel == first.kernel;
       ++entry) {
    const auto [smaller, larger] = std::minmax<int64_t>({entry->first.size, key.size});
    const double ratio = std::max<double>(larger, 1) / std::max<double>(smaller, 1);
    if (ratio > least) continue;
    least = ratio;
    nearest = entry->second;
  }
  return nearest;
}

}  // namespace kernels
