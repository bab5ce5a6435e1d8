#include "benchmarks/harness/tuning.h"

#include <filesystem>
#include <print>

#include "benchmarks/harness/output.h"
#include "benchmarks/harness/text.h"
#include "kernels/tuning/policy.h"

namespace bench {
namespace {

/// A candidate replaces the tuning in use only if it is faster by more than the usual noise.
constexpr double kLeastGain = 1.02;

class Tuned : public Backend {
 public:
  Tuned(Backend& base, std::string tuning) : base_(base), tuning_(std::move(tuning)) {}

  Identity identity() const override { return base_.identity(); }
  bool implements(const std::string& op) const override { return base_.implements(op); }
  std::string why_not(const Problem& problem) const override { return base_.why_not(problem); }

  Prepared prepare(const Problem& problem, const Buffers& buffers) override {
    Problem tuned = problem;
    tuned.values.emplace_back(kTuningKey, tuning_);
    return base_.prepare(tuned, buffers);
  }

 private:
  Backend& base_;
  std::string tuning_;
};

kernels::Policy current_policy(const std::string& path) {
  try {
    return path.empty() ? kernels::Policy() : kernels::Policy::load(path);
  } catch (const std::invalid_argument& error) {
    reject("--policy: {}", printable(error.what()));
  }
}

}  // namespace

std::vector<std::string> tunings_to_run(const Contender& contender, const Instance& instance,
                                        const Options& options) {
  if (options.tune) return contender.backend->tunings(instance);
  std::vector<std::string> tunings;
  for (const auto& [backend, tuning] : instance.only_tunings) {
    if (lowercase(backend) != lowercase(contender.name)) continue;
    if (contender.backend->tunings(instance).empty())
      reject("{} has no tunings for {}", contender.name, instance.name);
    if (std::ranges::count(tunings, tuning) == 0) tunings.push_back(tuning);
  }
  return tunings;
}

Contender with_tuning(const Contender& base, const std::string& tuning) {
  return {base.name, std::make_unique<Tuned>(*base.backend, tuning), base.identity, tuning};
}

void resolve_policy(Options& options) {
  std::string& loaded = options.settings.policy;
  if (options.tune && !options.settings.check_only) {
    options.policy_out = loaded.empty() ? "kernels.policy" : loaded;
    const OutputFile writable(options.policy_out);
    loaded = std::filesystem::is_regular_file(options.policy_out) ? options.policy_out : "";
  }
  current_policy(loaded);
}

void save_policy(const Results& results, const Options& options) {
  if (options.policy_out.empty() || options.list_tests || options.list_backends) return;
  std::string entries;
  for (const CaseResult& result : results.cases) {
    std::map<std::string, const Row*> best;
    const auto cost = [](const Row& row) {
      return row.time() * (row.tuning.empty() ? 1 : kLeastGain);
    };
    for (const Row& row : result.rows) {
      if (row.status != Status::timed || row.policy_entry.empty()) continue;
      const Row*& leader = best[row.backend];
      if (leader == nullptr || cost(row) < cost(*leader)) leader = &row;
    }
    for (const auto& [backend, row] : best) entries += row->policy_entry + "\n";
  }
  if (entries.empty()) {
    if (results.interrupted) return;
    reject("--tune: no back end that has launch parameters was timed");
  }
  // A later entry replaces an earlier one with the same key.
  const std::string text = current_policy(options.settings.policy).text() + entries;
  OutputFile(options.policy_out).write(kernels::Policy::parse(text).text());
  std::print(stderr, "The best tunings are in {}; use them with --policy\n",
             printable(options.policy_out));
}

}  // namespace bench
