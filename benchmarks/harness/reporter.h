// Sends a run's results to the standard output and the result file, and its progress to stderr.
#pragma once

#include <optional>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/output.h"
#include "benchmarks/harness/worker.h"

namespace bench {

class Reporter : public Listener {
 public:
  /// Throws UsageError if the result file can't be written.
  explicit Reporter(const Options& options);

  void opened(const std::map<std::string, BackendReport>& backends) override;
  void lined_up(const Agenda& agenda) override;
  void measured(const std::map<std::string, Ceilings>& ceilings) override;
  void finished(const CaseResult& result) override;

  /// Writes what remains. Without any finished case it leaves an earlier result file alone.
  void close(bool interrupted);

  const Results& results() const { return results_; }

  /// Whether any row has this status.
  bool any(Status status) const;

 private:
  std::string render(const std::string& format, bool aggregates_only) const;
  void show_progress(const std::string& text) const;
  void show_next_case() const;

  const Options& options_;
  Results results_;
  Agenda agenda_;
  size_t name_width_ = 0;
  std::optional<OutputFile> file_;
  Stopwatch running_;
  /// When, on `running_`, the file is next brought up to date.
  double next_save_ = 0;
};

}  // namespace bench
