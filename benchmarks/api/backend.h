// What a back end is to the harness. Modules implement it through module/module.h.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "benchmarks/api/case.h"

namespace bench {

/// Thrown by `prepare` for a case that turns out to be beyond a back end: a skip, not a failure.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The run's choices. Every back end gets the same ones, but for `library` and `isa`.
struct Settings {
  int threads = 1;
  /// Whether host buffers rotate. A device back end then rotates its own.
  bool cold = false;
  /// Whether results are only verified, never timed.
  bool check_only = false;
  /// Highway's name of the best instruction set that our CPU kernels may use; empty for no cap.
  std::string isa = {};
  /// The same cap for the peers that can take one.
  std::string peer_isa = {};
  /// The shared library that a generic module is to open.
  std::string library = {};

  /// For back ends on other devices. Which one: an index or part of a name; empty for the best.
  std::string device = {};
  /// Whether a device that is emulated on the CPU may be timed as well as checked.
  bool allow_software_device = false;
  /// Whether the device's API is to check each call, with any complaint failing the row.
  bool validate_device = false;
  /// A folder of compiled device code that takes the place of the built-in code.
  std::string shader_dir = {};
  /// A file of tuned launch parameters (kernels/tuning/policy.h).
  std::string policy = {};
};

/// What a back end says of itself once it is open.
struct Identity {
  std::string version = {};
  /// The kernel or instruction set that it chose for this machine.
  std::string kernel = {};
  /// Rows are compared only with rows of the same device.
  std::string device = "cpu";
  /// Whether it is built on this project's library, and so is never the baseline by default.
  bool ours = false;
  /// Why it is running below its best, if it is. Shown beside each speed-up that rests on it.
  std::string handicap = {};
  /// Anything else for the result file's context.
  std::map<std::string, std::string> details = {};
};

/// A level of a device's memory, with its bandwidths in bytes a second.
struct MemoryLevel {
  std::string name;
  /// Bytes that it holds; 0 for the last level, which holds anything.
  double capacity = 0;
  double read = 0;
  double write = 0;
  /// Bytes read plus bytes written, when doing both.
  double copy = 0;
  /// The share of reads that it still serves when the data is twice its capacity.
  double retained = 0;
};

/// A device's measured limits.
struct Ceilings {
  /// FLOPs a second, by the name of the inputs' dtype.
  std::map<std::string, double> peak;
  /// Nearest first.
  std::vector<MemoryLevel> levels;
};

/// A case made ready on one back end.
struct Prepared {
  /// Does the whole work once, from the inputs in host memory to the output in host memory.
  std::function<void(const Buffers&)> run;
  /// The path or algorithm chosen for this case.
  std::string kernel = {};
  /// For work that has its own clock, such as a device's: does it `iterations` times on the data
  /// of the last `run`, and returns the seconds taken. Without it, the harness times `run`.
  std::function<double(int64_t iterations)> time = {};
  /// Further figures for the row, such as scratch bytes.
  std::map<std::string, double> counters = {};
  /// For a back end with tunings: the line of a policy file that selects the one in use.
  std::string policy_entry = {};
};

/// A problem has this further key when it is to be prepared with one of the back end's `tunings`.
inline constexpr const char* kTuningKey = "tuning";

class Backend {
 public:
  virtual ~Backend() = default;

  virtual Identity identity() const = 0;

  /// Whether it has this operation at all. If not, there is no row and no skip.
  virtual bool implements(const std::string& op) const = 0;

  /// Why it can't run this case; empty if it can.
  virtual std::string why_not(const Problem& problem) const = 0;

  /// The launch parameters that --tune is to try on a case that it can run, each as one word.
  virtual std::vector<std::string> tunings(const Problem& /*problem*/) const { return {}; }

  /// May plan, allocate, and read the constant inputs. Its time is reported apart.
  virtual Prepared prepare(const Problem& problem, const Buffers& buffers) = 0;

  /// Measures the limits of a device other than the CPU, which the harness measures itself.
  virtual std::optional<Ceilings> ceilings() { return std::nullopt; }
};

}  // namespace bench
