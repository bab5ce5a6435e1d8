#include "benchmarks/harness/rotation.h"

#include <cstring>
#include <numbers>
#include <numeric>

namespace bench {
namespace {

std::vector<int64_t> offsets_in_copy(const Trial& trial) {
  std::vector<int64_t> offsets = {0};
  const auto add = [&](const Tensor& tensor) {
    offsets.push_back(offsets.back() + kernels::round_up(tensor.spec().bytes(), 64));
  };
  std::ranges::for_each(trial.inputs(), add);
  add(trial.output());
  return offsets;
}

}  // namespace

Rotation::Rotation(const Trial& trial, double bytes)
    : offsets_(offsets_in_copy(trial)),
      copies_(kernels::ceil_div(static_cast<int64_t>(bytes), offsets_.back())),
      step_(static_cast<int64_t>(copies_ / std::numbers::phi)),
      arena_({"rotation", DType::u8, {copies_, offsets_.back()}}),
      pointers_(trial.inputs().size()) {
  // A step that shares no factor with the count visits every copy.
  while (std::gcd(step_, copies_) != 1) ++step_;
  for (int64_t copy = 0; copy < copies_; ++copy) {
    const Buffers buffers = next();
    for (size_t input = 0; input < pointers_.size(); ++input) {
      const std::span<const std::byte> source = trial.inputs()[input].bytes();
      std::memcpy(const_cast<void*>(buffers.inputs[input]), source.data(), source.size());
    }
  }
}

}  // namespace bench
