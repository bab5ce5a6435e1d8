// A worker's messages to its supervisor, over a pipe.
#pragma once

#include <string>

#include "benchmarks/harness/worker.h"

namespace bench {

/// The worker's end.
class ChannelWriter : public Listener {
 public:
  explicit ChannelWriter(int descriptor) : descriptor_(descriptor) {}

  void opened(const std::map<std::string, BackendReport>& backends) override;
  void lined_up(const Agenda& agenda) override;
  void measured(const std::map<std::string, Ceilings>& ceilings) override;
  void finished(const CaseResult& result) override;

  /// The last message: the job is done, or is refused with this UsageError.
  void close(const std::string& usage_error);

 private:
  int descriptor_;
};

/// The supervisor's end.
class ChannelReader {
 public:
  ChannelReader(int descriptor, Listener& listener)
      : descriptor_(descriptor), listener_(listener) {}

  /// Reads once and passes on each whole message; false at the pipe's end. Rethrows a UsageError.
  bool receive();

  /// Whether the worker said that it was done.
  bool closed() const { return closed_; }

 private:
  int descriptor_;
  Listener& listener_;
  std::string pending_;
  bool closed_ = false;
};

}  // namespace bench
