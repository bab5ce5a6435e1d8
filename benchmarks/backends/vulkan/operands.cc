#include "benchmarks/backends/vulkan/operands.h"

#include <cstring>

namespace bench {
namespace {

namespace vulkan = kernels::vulkan;

/// Also the alignment of each copy, as a device's own allocations have it.
constexpr int64_t kGuard = 256;
constexpr uint8_t kPoison = 0xFF;

/// Three times the largest GPU caches, which hold 128 MiB.
constexpr int64_t kBeyondCaches = 384 << 20;

int64_t period_of(const TensorSpec& spec) {
  return kernels::round_up(spec.bytes(), kGuard) + 2 * kGuard;
}

std::vector<TensorSpec> specs_of(const Problem& problem) {
  std::vector<TensorSpec> specs = problem.inputs;
  specs.push_back(problem.output);
  return specs;
}

}  // namespace

Operands::Operands(const vulkan::Device& device, const Problem& problem, bool cold)
    : specs_(specs_of(problem)) {
  int64_t bytes = 0;
  for (const TensorSpec& spec : specs_) bytes += period_of(spec) - 2 * kGuard;
  const int64_t span = std::min(kBeyondCaches, device.info().local_memory / 8);
  sets_.resize(cold ? std::max<int64_t>(kernels::ceil_div(span, std::max(bytes, kGuard)), 1) : 1);
  for (const TensorSpec& spec : specs_) {
    const vulkan::Buffer& buffer =
        buffers_.emplace_back(device, period_of(spec) * std::ssize(sets_));
    for (int64_t copy = 0; copy < std::ssize(sets_); ++copy) {
      sets_[copy].push_back(buffer.slice(copy * period_of(spec) + kGuard, spec.bytes()));
    }
  }
}

bool Operands::serves(const Problem& problem) const {
  return std::ranges::equal(specs_, specs_of(problem), {}, &TensorSpec::bytes, &TensorSpec::bytes);
}

void Operands::upload(const Buffers& buffers) {
  for (size_t index = 0; index < specs_.size(); ++index) {
    buffers_[index].fill(kPoison);
    if (index + 1 == specs_.size()) break;
    const auto size = static_cast<size_t>(specs_[index].bytes());
    buffers_[index].upload({buffers.in<std::byte>(index), size}, kGuard);
    buffers_[index].repeat(period_of(specs_[index]));
  }
}

void Operands::download(const Buffers& buffers) const {
  std::vector<uint8_t> found;
  for (size_t index = 0; index < specs_.size(); ++index) {
    const TensorSpec& spec = specs_[index];
    found.resize(period_of(spec));
    buffers_[index].download(std::as_writable_bytes(std::span(found)));
    const auto poisoned = [](std::span<const uint8_t> guard) {
      return std::ranges::count(guard, kPoison) == std::ssize(guard);
    };
    if (!poisoned(std::span(found).first(kGuard)) ||
        !poisoned(std::span(found).subspan(kGuard + spec.bytes()))) {
      throw std::runtime_error("wrote outside " + spec.name + " on the device");
    }
    if (index + 1 == specs_.size()) {
      std::memcpy(buffers.output, &found[kGuard], spec.bytes());
    } else if (std::memcmp(buffers.in(index), &found[kGuard], spec.bytes()) != 0) {
      throw std::runtime_error("changed its input " + spec.name + " on the device");
    }
  }
}

}  // namespace bench
