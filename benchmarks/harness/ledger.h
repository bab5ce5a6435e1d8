// Where a run's time goes.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "benchmarks/harness/machine.h"

namespace bench {

/// Wall time in seconds, by what it was spent on.
using Spent = std::map<std::string, double>;

/// Charges each moment to one item.
class Ledger {
 public:
  /// From now on, time goes to `item`.
  void turn_to(const char* item) {
    if (item_ != nullptr) spent_[item_] += since_.seconds();
    item_ = item;
    since_ = {};
  }

  Spent close() {
    turn_to(nullptr);
    return std::exchange(spent_, {});
  }

 private:
  Spent spent_;
  const char* item_ = nullptr;
  Stopwatch since_;
};

}  // namespace bench
