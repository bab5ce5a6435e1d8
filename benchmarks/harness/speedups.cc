#include "benchmarks/harness/speedups.h"

namespace bench {

void add_speedups(std::vector<Row>& rows, const std::vector<const Contender*>& contenders,
                  const std::string& baseline) {
  for (Row& row : rows) {
    if (row.status != Status::timed) continue;
    const Row* best = nullptr;
    for (size_t index = 0; index < rows.size(); ++index) {
      const Row& other = rows[index];
      const bool eligible = baseline.empty()
                                ? !contenders[index]->identity.ours && other.device == row.device
                                : other.backend == baseline;
      if (eligible && other.verified && other.status == Status::timed &&
          (best == nullptr || other.time() < best->time()))
        best = &other;
    }
    if (best == nullptr) continue;

    std::vector<double> all_ratios;
    for (size_t repetition = 0; repetition < row.repetitions.size(); ++repetition) {
      Measurement& measurement = row.repetitions[repetition];
      const std::vector<double> ratios =
          paired_ratios(best->repetitions[repetition].samples, measurement.samples);
      measurement.speedup = median_interval(ratios);
      all_ratios.insert(all_ratios.end(), ratios.begin(), ratios.end());
    }
    row.baseline = best->backend;
    row.speedup = median_interval(all_ratios);
  }
}

}  // namespace bench
