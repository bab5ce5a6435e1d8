#include "kernels/gpu/plan.h"

#include "kernels/core/error.h"
#include "kernels/gpu/launch.h"

namespace kernels::gpu {

Arguments::Arguments(std::span<const void* const> addresses) : count_(addresses.size()) {
  require(count_ > 0 && count_ <= addresses_.size(), "gpu plan: there are ", count_, " arguments");
  std::copy(addresses.begin(), addresses.end(), addresses_.begin());
}

const void* Arguments::input(int index) const {
  require(index + size_t{2} <= count_, "gpu plan: it takes at least ", index + 2,
          " arguments, and got ", count_);
  return addresses_[index];
}

void Plan::run(const Arguments& arguments, Stream stream) const {
  for (const void* address : arguments.all()) {
    require(is_aligned(address, alignment), "gpu plan: its arguments must be aligned to ",
            alignment, " bytes");
  }
  if (enqueue) enqueue(arguments, stream);
}

int64_t Plan::owned_bytes() const {
  int64_t bytes = 0;
  for (const Buffer& buffer : owned_) bytes += buffer.bytes();
  for (const auto& step : steps_) bytes += step->owned_bytes();
  return bytes;
}

const Plan* Plan::adopt(Plan step) {
  return steps_.emplace_back(std::make_unique<Plan>(std::move(step))).get();
}

Plan Recipe::plan(const DeviceInfo& device, const Tuning& tuning) const {
  Plan result;
  result.tuning = tuning;
  build(result, device);
  return result;
}

Plan Recipe::plan(const DeviceInfo& device, const Policy& policy) const {
  return plan(device, policy.find({device.policy_name(), kernel, size}));
}

void require_31_bits(int64_t count, std::string_view what) {
  if (count <= INT32_MAX) return;
  throw BeyondDevice(std::string(what) + " is 2^31 or more, which the kernels can't index");
}

void require_shared_bytes(int64_t bytes, const DeviceInfo& device) {
  if (bytes <= device.shared_bytes) return;
  throw BeyondDevice("it needs " + std::to_string(bytes) + " bytes of shared memory, and " +
                     device.name + " allows " + std::to_string(device.shared_bytes));
}

}  // namespace kernels::gpu
