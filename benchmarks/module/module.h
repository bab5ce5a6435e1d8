// All that a back-end module includes. One file defines `open_module`, and each family's file
// registers its operations:
//
//   std::unique_ptr<Module> bench::open_module(const Settings& settings) {
//     return std::make_unique<Module>(settings, Identity{.version = "1.0"});
//   }
//
//   const Operation kMatmul("matmul", only(DType::f32), [](const Request& request) -> Prepared {
//     const MatmulCase c(request);
//     return {.run = [c](const Buffers& buffers) { ... }};
//   });
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "benchmarks/api/backend.h"

namespace bench {

/// A back end made of the module's registered operations. Derive from it to hold a device, a
/// library handle or other state that cases share.
class Module : public Backend {
 public:
  explicit Module(Settings settings, Identity identity = {})
      : identity_(std::move(identity)), settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }

  Identity identity() const override { return identity_; }
  bool implements(const std::string& op) const override;
  std::string why_not(const Problem& problem) const override;
  std::vector<std::string> tunings(const Problem& problem) const override;
  Prepared prepare(const Problem& problem, const Buffers& buffers) override;

 protected:
  Identity identity_;

 private:
  Settings settings_;
};

/// Defined once in each module. Throws, with the reason, if it can't run on this machine.
std::unique_ptr<Module> open_module(const Settings& settings);

/// A problem put to a module. It does not outlive the call: copy what `run` needs.
struct Request : Problem {
  const Module* owner;
  /// Null in a support check. In `prepare`, only the constant inputs' contents may be used.
  Buffers buffers;

  const Settings& settings() const { return owner->settings(); }

  template <class Derived>
  const Derived& module() const {
    return static_cast<const Derived&>(*owner);
  }
};

/// Returns why a case can't be run, or an empty string.
using WhyNot = std::function<std::string(const Request&)>;
using Prepare = std::function<Prepared(const Request&)>;
using Tunings = std::function<std::vector<std::string>(const Request&)>;

/// A constant of this type, at namespace scope, adds an operation to the module.
struct Operation {
  Operation(const std::string& op, WhyNot why_not, Prepare prepare, Tunings tunings = {});
  /// For an operation that supports every case.
  Operation(const std::string& op, Prepare prepare);
};

/// A support check that accepts these dtypes alone.
template <class... DTypes>
WhyNot only(DTypes... dtypes) {
  return [=](const Request& request) -> std::string {
    return ((request.dtype() == dtypes) || ...) ? "" : "no " + request.text("dtype");
  };
}

/// Moves a plan that can't be copied to where a `run` lambda can capture it.
template <class Plan>
std::shared_ptr<Plan> share(Plan plan) {
  return std::make_shared<Plan>(std::move(plan));
}

}  // namespace bench
