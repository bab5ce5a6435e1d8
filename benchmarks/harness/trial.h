// One case's inputs, output and reference, shared by all its back ends.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "benchmarks/api/backend.h"
#include "benchmarks/harness/ledger.h"
#include "benchmarks/harness/spec.h"
#include "benchmarks/harness/verify.h"

namespace bench {

class Trial {
 public:
  /// The inputs follow from the seed and the case's name, but for those that have a file in
  /// `input_dir` (if that isn't empty). `ledger` is told when the reference starts.
  Trial(const Instance& instance, uint64_t seed, std::filesystem::path input_dir = {},
        Placement placement = Placement::aligned, Ledger* ledger = nullptr);

  const Tensors& inputs() const { return inputs_; }
  const Tensor& output() const { return output_; }
  Buffers buffers() const { return {pointers_.data(), output_.data()}; }

  /// Makes the output NaN, so that a back end that writes nothing fails.
  void poison_output() { output_.poison(); }

  /// Judges the output, its guards and the inputs, and restores inputs that were changed.
  Verdict inspect();

  /// Runs once on a poisoned output, and inspects.
  Verdict check(const Prepared& prepared);

 private:
  void fill_inputs();

  const Instance& instance_;
  uint64_t seed_;
  std::filesystem::path input_dir_;
  Tensors inputs_;
  std::vector<const void*> pointers_;
  std::vector<size_t> fingerprints_;
  Tensor output_;
  Expected expected_;
};

/// The file that a tensor is read from and written to.
std::filesystem::path npy_path(const std::filesystem::path& directory, const std::string& tensor);

}  // namespace bench
