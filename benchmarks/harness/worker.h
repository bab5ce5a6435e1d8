// The part of a run that executes back ends' code, and so may crash.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "benchmarks/harness/options.h"
#include "benchmarks/harness/results.h"
#include "benchmarks/harness/roster.h"

namespace bench {

struct Job {
  Options options;
  std::vector<Instance> cases;
  std::vector<Candidate> candidates;
};

/// What earlier workers of this run leave to the next.
struct Resume {
  /// The first of Job::cases still to do.
  size_t next_case = 0;
  /// Reasons, by back end, for those that crashed outside any case.
  std::map<std::string, std::string> broken_backends;
  /// Reasons, by back end, for the rows of that first case that crashed; "" stands for all of them.
  std::map<std::string, std::string> crashed_rows;
  std::map<std::string, Ceilings> ceilings;
};

/// The selected rows, by case.
struct Agenda {
  std::vector<std::pair<std::string, std::vector<std::string>>> cases;
};

/// Hears of a run's progress, in this order.
class Listener {
 public:
  virtual ~Listener() = default;
  virtual void opened(const std::map<std::string, BackendReport>& backends) = 0;
  virtual void lined_up(const Agenda& agenda) = 0;
  virtual void measured(const std::map<std::string, Ceilings>& ceilings) = 0;
  virtual void finished(const CaseResult& result) = 0;
};

/// Told what is about to run: the index of a case (−1 outside any), and a back end or "".
using Whereabouts = std::function<void(int64_t case_index, const std::string& backend)>;

/// Does the job, or as much of it as a listing needs. Throws UsageError.
void work(const Job& job, const Resume& resume, Listener& listener, const Whereabouts& whereabouts);

/// A case's result, before it has rows.
CaseResult empty_result(const Instance& instance);

}  // namespace bench
