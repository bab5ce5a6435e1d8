#include "benchmarks/harness/lineup.h"

#include <regex.h>

#include <set>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/npy.h"
#include "benchmarks/harness/text.h"
#include "benchmarks/harness/trial.h"

namespace bench {
namespace {

/// A POSIX extended regular expression, as Google Benchmark's filter is.
class Pattern {
 public:
  Pattern(std::string_view flag, const std::string& text) {
    const int error = regcomp(&compiled_, text.c_str(), REG_EXTENDED | REG_NOSUB);
    if (error == 0) return;
    std::array<char, 256> cause{};
    regerror(error, &compiled_, cause.data(), cause.size());
    reject("{}: '{}' is not a valid regular expression: {}", flag, excerpt(text), cause.data());
  }
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  bool found_in(const std::string& name) const {
    return regexec(&compiled_, name.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

void check_input_files(const std::vector<Heat>& heats, const std::string& directory) {
  std::set<std::string> wanted;
  bool any = false;
  for (const Heat& heat : heats) {
    for (const TensorSpec& input : heat.instance->inputs) {
      const std::filesystem::path path = npy_path(directory, input.name);
      wanted.insert(path.filename());
      if (!exists(path)) continue;
      any = true;
      try {
        check_npy(path, input);
      } catch (const UsageError& error) {
        reject("{}: {}", heat.instance->name, error.what());
      }
    }
  }
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const std::string name = entry.path().filename();
    if (!wanted.contains(name) && wanted.contains(lowercase(name))) {
      reject("--input_dir: rename {} to {}, or move it away", printable(name), lowercase(name));
    }
  }
  if (!any)
    reject("--input_dir: {} has none of {}", printable(directory),
           join({wanted.begin(), wanted.end()}, ", "));
}

}  // namespace

std::vector<Heat> line_up(const std::vector<Instance>& cases,
                          const std::vector<Contender>& contenders, const Options& options) {
  const bool inverted = options.filter.starts_with('-');
  const Pattern filter("--benchmark_filter",
                       options.filter == "all" ? "" : options.filter.substr(inverted ? 1 : 0));
  const Pattern exclude("--exclude", options.exclude);

  std::vector<Heat> heats;
  int64_t matched = 0;
  for (size_t index = 0; index < cases.size(); ++index) {
    const Instance& instance = cases[index];
    Heat heat{&instance, {}};
    for (const Contender& contender : contenders) {
      const std::string name = instance.name + "/" + contender.name;
      const bool asked = instance.only_backends.empty() || contender.name == options.baseline ||
                         std::ranges::count(instance.only_backends, contender.name) > 0;
      // A gate's baseline is not the filter's to remove.
      const bool passes =
          filter.found_in(name) != inverted && (options.exclude.empty() || !exclude.found_in(name));
      if (asked && (passes || (options.fail_slower && contender.name == options.baseline)) &&
          contender.backend->implements(instance.op)) {
        heat.contenders.push_back(&contender);
      }
    }
    if (heat.contenders.empty()) continue;
    ++matched;
    // By position among all cases, so that shards agree even if their machines' back ends differ.
    if (static_cast<int>(index % options.shard_count) == options.shard_index)
      heats.push_back(std::move(heat));
  }
  if (matched == 0) {
    reject("the selection matches no row{} (of {} cases on {} available back ends)",
           options.filter.empty() ? "" : " with --benchmark_filter=" + excerpt(options.filter),
           cases.size(), contenders.size());
  }
  if (heats.empty())
    reject("--shard: none of the {} selected cases is in part {} of {}", matched,
           options.shard_index + 1, options.shard_count);
  return heats;
}

void check_feasible(const std::vector<Heat>& heats, const Options& options) {
  const double available = free_memory();
  for (const Heat& heat : heats) {
    // As much again for the reference and the back ends' packed copies.
    const double bytes = heat.instance->bytes();
    const double needed =
        2 * bytes + (options.settings.cold ? bytes + beyond_caches(options.settings.threads) : 0);
    if (needed > available) {
      reject("{} needs about {} of memory ({} of tensors), and {} is free", heat.instance->name,
             with_prefix(needed, "B"), with_prefix(bytes, "B"), with_prefix(available, "B"));
    }
  }
  if (!options.input_dir.empty()) check_input_files(heats, options.input_dir);
  if (options.dump_dir.empty()) return;
  if (heats.size() > 1) reject("--dump_dir takes one case, and {} are selected", heats.size());
  std::error_code error;
  std::filesystem::create_directories(options.dump_dir, error);
  if (error)
    reject("--dump_dir: can't create {}: {}", printable(options.dump_dir), error.message());
}

}  // namespace bench
