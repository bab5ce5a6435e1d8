#include "benchmarks/harness/spec.h"

#include <cmath>

#include "benchmarks/harness/text.h"
#include "benchmarks/harness/values.h"

namespace bench {
namespace {

struct Sweep {
  const Key* key;
  std::vector<std::string> values;
};

const Key& key_named(const Workload& workload, std::string_view name) {
  std::vector<std::string> names;
  for (const Key& key : workload.keys) {
    if (key.name == name) return key;
    names.push_back(key.name);
  }
  reject_unknown("key", name, names);
}

const Workload& workload_named(std::string_view op) {
  if (const Workload* workload = find_workload(op)) return *workload;
  std::vector<std::string> ops;
  for (const Workload* workload : workloads()) ops.push_back(workload->op);
  reject_unknown("operation", op, ops);
}

double checked_bytes(const TensorSpec& tensor) {
  int64_t bytes = size_of(tensor.dtype);
  for (const int64_t size : tensor.shape) bytes = product({bytes, size});
  return static_cast<double>(bytes);
}

/// Case `index` of the sweeps' product.
Instance instantiate(const Workload& workload, const std::vector<Sweep>& sweeps, int64_t index) {
  std::vector<const std::string*> given(workload.keys.size());
  for (size_t position = sweeps.size(); position-- > 0;) {
    const Sweep& sweep = sweeps[position];
    given[sweep.key - workload.keys.data()] = &sweep.values[index % sweep.values.size()];
    index /= static_cast<int64_t>(sweep.values.size());
  }

  Instance instance;
  instance.workload = &workload;
  instance.op = instance.name = workload.op;
  for (const Key& key : workload.keys) {
    const std::string* value = given[&key - workload.keys.data()];
    if (value == nullptr && !key.fallback) reject("key '{}' is missing", key.name);
    const std::string fallback = key.fallback ? key.fallback(instance) : "";
    const bool is_default =
        value == nullptr || *value == fallback ||
        (key.kind == Key::Kind::real && key.fallback && *value == canonical_value(key, fallback));
    if (!is_default) instance.name += "/" + key.name + ":" + *value;
    instance.values.emplace_back(key.name, value != nullptr ? *value : fallback);
  }

  Signature signature = workload.signature(instance);
  instance.inputs = std::move(signature.inputs);
  instance.output = std::move(signature.output);
  instance.flops = signature.flops;
  for (const TensorSpec& input : instance.inputs) instance.bytes_read += checked_bytes(input);
  instance.bytes_written = checked_bytes(instance.output);
  instance.nominal_seconds =
      std::max({signature.nominal_seconds, instance.flops / 100e9, instance.bytes() / 10e9});
  return instance;
}

std::vector<Instance> expand(std::string_view spec) {
  std::vector<std::string_view> parts = split(spec, '/');
  std::erase(parts, "");
  if (parts.empty()) reject("a case looks like matmul/m:64/n:64/k:64");
  const Workload& workload = workload_named(lowercase(parts[0]));

  std::vector<std::string> only_backends;
  std::vector<std::pair<std::string, std::string>> only_tunings;
  const size_t at = parts.back().find('@');
  if (parts.size() > 1 && parts.back().find_first_of(":=") >= at) {
    only_backends.emplace_back(trim(parts.back().substr(0, at)));
    if (at != std::string_view::npos)
      only_tunings.emplace_back(only_backends.back(), lowercase(parts.back().substr(at + 1)));
    parts.pop_back();
  }

  std::vector<Sweep> sweeps;
  int64_t count = 1;
  for (const std::string_view part : std::span(parts).subspan(1)) {
    const size_t colon = part.find(':');
    if (colon == std::string_view::npos) reject("'{}' is not key:value", excerpt(part));
    const Key& key = key_named(workload, lowercase(trim(part.substr(0, colon))));
    if (std::ranges::count(sweeps, &key, &Sweep::key) > 0)
      reject("key '{}' is given twice", key.name);
    sweeps.push_back({&key, sweep_values(key, lowercase(part.substr(colon + 1)))});
    count *= static_cast<int64_t>(sweeps.back().values.size());
    if (count > kMostCases) reject("the sweep has more than {} cases, the limit", kMostCases);
  }

  std::vector<Instance> instances;
  for (int64_t index = 0; index < count; ++index) {
    instances.push_back(instantiate(workload, sweeps, index));
    instances.back().only_backends = only_backends;
    instances.back().only_tunings = only_tunings;
  }
  return instances;
}

}  // namespace

const Workload* find_workload(std::string_view op) {
  const auto found = std::ranges::find(workloads(), op, &Workload::op);
  return found == workloads().end() ? nullptr : *found;
}

std::vector<Instance> parse_cases(std::string_view spec) {
  try {
    return expand(spec);
  } catch (const UsageError& error) {
    reject("case '{}': {}", excerpt(spec), error.what());
  } catch (const std::invalid_argument& error) {
    reject("case '{}': {}", excerpt(spec), error.what());
  }
}

Instance draw_case(const Workload& workload, Random& random, double least, double most) {
  constexpr int kMostDraws = 2000;
  constexpr double kNearEnough = 0.4;  // in the logarithm: within a factor of 1.5
  const double wanted = random.uniform(std::log(least), std::log(most));
  Instance best;
  double best_distance = INFINITY;
  std::string last_error;
  for (int draw = 0; draw < kMostDraws && best_distance > kNearEnough; ++draw) {
    try {
      Instance candidate = parse_cases(workload.op + "/" + workload.draw(random)).front();
      const double distance = std::abs(std::log(candidate.nominal_seconds) - wanted);
      if (distance < best_distance) {
        best = std::move(candidate);
        best_distance = distance;
      }
    } catch (const UsageError& error) {
      last_error = error.what();
    }
  }
  if (best.workload == nullptr) reject("{} draws no valid case: {}", workload.op, last_error);
  return best;
}

}  // namespace bench
