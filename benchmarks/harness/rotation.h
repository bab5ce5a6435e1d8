// For --cold: copies of a case's tensors, visited so that none is in cache when its turn comes.
#pragma once

#include <vector>

#include "benchmarks/harness/trial.h"
#include "kernels/core/integers.h"

namespace bench {

class Rotation {
 public:
  /// The copies take at least `bytes` in all.
  Rotation(const Trial& trial, double bytes);

  int64_t copies() const { return copies_; }

  /// Valid until the next call. The order is scattered, so that no prefetcher runs ahead.
  Buffers next() {
    cursor_ += cursor_ + step_ < copies_ ? step_ : step_ - copies_;
    std::byte* const first = arena_.bytes().data() + cursor_ * offsets_.back();
    for (size_t input = 0; input < pointers_.size(); ++input)
      pointers_[input] = first + offsets_[input];
    return {pointers_.data(), first + offsets_[pointers_.size()]};
  }

 private:
  /// Within a copy: of each input, of the output, and of the next copy.
  std::vector<int64_t> offsets_;
  int64_t copies_;
  int64_t step_;
  int64_t cursor_ = 0;
  Tensor arena_;
  std::vector<const void*> pointers_;
};

}  // namespace bench
