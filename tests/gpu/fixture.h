// Each test here is built into one program for the emulation, where it runs at both warp widths,
// and into one for each real platform, where it runs on the best device or skips.
#pragma once

#include <gmock/gmock.h>

#include "kernels/gpu/plan.h"

namespace kernels::gpu {

/// Checks the back end against the workloads' references: each case on aligned tensors, then on
/// misaligned ones. `spec` is case text, and may sweep.
void expect_correct(const std::string& spec);

/// `count` seeded random cases, each of at most `nominal_seconds` of work on a CPU. A real device
/// gets more and larger ones as well.
void expect_random_cases_correct(const std::string& op, int count, double nominal_seconds = 1e-5);

/// Every candidate of --tune that is within the device's limits.
void expect_tunings_correct(const std::string& spec);

/// The same for a vendor's back end. They skip but in the program for CUDA.
void expect_peer_correct(const std::string& backend, const std::string& spec);
void expect_peer_random_cases_correct(const std::string& backend, const std::string& op, int count);

/// For tests of the library's API: calls `test` with each device current in turn.
void on_each_device(const std::function<void(const DeviceInfo&)>& test);

bool is_emulated();

template <class T>
Buffer uploaded(const std::vector<T>& values) {
  Buffer buffer(values.size() * sizeof(T));
  buffer.upload(std::as_bytes(std::span(values)));
  return buffer;
}

template <class T>
std::vector<T> downloaded(const Buffer& buffer) {
  std::vector<T> values(buffer.bytes() / sizeof(T));
  buffer.download(std::as_writable_bytes(std::span(values)));
  return values;
}

/// The `count` values that a plan of one input makes of it.
template <class Out, class In>
std::vector<Out> result_of(const Plan& plan, const std::vector<In>& input, int64_t count) {
  const Buffer x = uploaded(input);
  const Buffer out(count * static_cast<int64_t>(sizeof(Out)));
  plan.run({x.data(), out.data()});
  return downloaded<Out>(out);
}

template <class Exception = Error>
auto fails_with(const std::string& cause) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(cause));
}

}  // namespace kernels::gpu
