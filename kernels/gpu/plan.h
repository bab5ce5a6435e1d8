// An operation on a GPU. A function such as `softmax` checks the shapes and returns a Recipe, the
// recipe makes a Plan for a device, and the plan runs on device pointers and a stream:
//
//   const gpu::Plan plan = gpu::softmax({nullptr, DType::f32, {rows, columns}}, 1).plan();
//   plan.run({x, out}, stream);
#pragma once

#include <array>
#include <initializer_list>
#include <vector>

#include "kernels/gpu/runtime.h"
#include "kernels/tuning/policy.h"

namespace kernels::gpu {

/// Device addresses: an operation's inputs in order, then its output.
class Arguments {
 public:
  Arguments(std::initializer_list<const void*> addresses)
      : Arguments(std::span(addresses.begin(), addresses.size())) {}
  explicit Arguments(std::span<const void* const> addresses);

  /// Throws std::invalid_argument if there are too few.
  template <class T = void>
  const T* in(int index) const {
    return static_cast<const T*>(input(index));
  }

  template <class T = void>
  T* out() const {
    return static_cast<T*>(const_cast<void*>(addresses_[count_ - 1]));
  }

  std::span<const void* const> all() const { return {addresses_.data(), count_}; }

 private:
  const void* input(int index) const;

  std::array<const void*, 16> addresses_{};
  size_t count_;
};

/// Owns its working memory, so the runs of one plan must not overlap: keep them on one stream.
class Plan {
 public:
  /// Enqueues the work and returns. It neither allocates nor waits, so the stream may be capturing.
  void run(const Arguments& arguments, Stream stream = {}) const;

  int64_t owned_bytes() const;

  // For the function that makes the plan.

  /// Device memory that lives as long as the plan, and starts undefined.
  template <class T>
  T* scratch(int64_t count) {
    return owned_.emplace_back(count * static_cast<int64_t>(sizeof(T))).template data<T>();
  }

  /// The same, with these contents.
  template <class T>
  T* table(const std::vector<T>& contents) {
    T* const address = scratch<T>(std::ssize(contents));
    owned_.back().upload(std::as_bytes(std::span(contents)));
    return address;
  }

  /// The same, all zero when the plan is made.
  template <class T>
  T* zeros(int64_t count) {
    T* const address = scratch<T>(count);
    owned_.back().fill(0);
    return address;
  }

  /// Keeps a plan that this one runs as a step.
  const Plan* adopt(Plan step);

  std::function<void(const Arguments&, Stream)> enqueue;
  /// The parameters in effect, defaults filled in.
  Tuning tuning;
  /// The path that was chosen, in a few words.
  std::string label;
  /// What the arguments must be aligned to, if more than their elements. `run` checks it.
  int alignment = 1;
  /// False if `enqueue` can't be recorded in a Graph.
  bool capturable = true;

 private:
  std::vector<Buffer> owned_;
  std::vector<std::unique_ptr<Plan>> steps_;
};

/// An operation of a given shape, not yet bound to a device.
struct Recipe {
  /// With `size`, its key in a Policy. It names all that shifts the best tuning but the size.
  std::string kernel;
  int64_t size;
  /// Fills in an empty plan, whose `tuning` is the one asked for. Throws BeyondDevice, or
  /// std::invalid_argument for a tuning that the kernel doesn't have.
  std::function<void(Plan&, const DeviceInfo&)> build;
  /// The tunings worth measuring.
  std::vector<Tuning> candidates = {};

  /// `device` must be the current one.
  Plan plan(const DeviceInfo& device = current_device(), const Tuning& tuning = {}) const;
  Plan plan(const DeviceInfo& device, const Policy& policy) const;
};

/// Throws BeyondDevice unless a count that a kernel keeps in 32 bits is below 2^31.
void require_31_bits(int64_t count, std::string_view what);

/// Throws BeyondDevice unless a block can have this much shared memory.
void require_shared_bytes(int64_t bytes, const DeviceInfo& device);

}  // namespace kernels::gpu
