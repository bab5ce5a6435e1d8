// An operation as plain data: which shaders to launch, on what. Making a plan needs no device, only
// its limits, so an operation is a shader and one function that returns a Recipe.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "kernels/core/integers.h"
#include "kernels/tuning/policy.h"
#include "kernels/vulkan/device.h"

namespace kernels::vulkan {

/// A 32-bit value for a shader: a bool, an enumerator, an integer or a float.
struct Word {
  uint32_t bits;

  Word(float value) : bits(std::bit_cast<uint32_t>(value)) {}

  /// Throws BeyondDevice unless it fits an `int`.
  template <class Integer>
    requires(std::is_integral_v<Integer> || std::is_enum_v<Integer>)
  Word(Integer value) : bits(narrow(static_cast<int64_t>(value))) {}

 private:
  static uint32_t narrow(int64_t value);
};

/// An array in a plan.
enum class Operand : int {};

/// Workgroups of one shader. Each launch sees all that the earlier ones wrote.
struct Launch {
  /// The stem of its file in shaders/.
  std::string shader;
  int64_t groups;
  /// Specialization constant 0.
  int workgroup;
  /// Specialization constants 1 and on.
  std::vector<Word> constants = {};
  /// The push constants are the operands' addresses, the parameters, and `first_group`: 128 bytes
  /// at most.
  std::vector<Operand> operands = {};
  std::vector<Word> parameters = {};
  /// Upper bounds, checked against the device's limits: shared memory, and the iterations of all
  /// the loops of one thread.
  int64_t shared_bytes = 0;
  int64_t loop_iterations = 0;
};

struct Plan {
  struct Array {
    /// Empty unless the caller supplies it.
    std::string argument;
    int64_t bytes;
    std::vector<std::byte> contents;
  };

  std::vector<Array> arrays = {};
  std::vector<Launch> launches = {};
  /// The parameters in effect, defaults filled in.
  Tuning tuning = {};

  /// The caller's next argument, of at least this size.
  Operand argument(std::string name, int64_t bytes);
  /// Working memory, undefined at the start of each run.
  Operand scratch(int64_t bytes);
  /// Constants, uploaded once.
  Operand table(std::span<const std::byte> contents);
};

/// An operation of a given shape, not yet bound to a device.
struct Recipe {
  /// With `size`, its key in a Policy. It names all that shifts the best tuning but the size.
  std::string kernel;
  int64_t size;
  /// Throws std::invalid_argument for a tuning that the kernel doesn't have.
  std::function<Plan(const DeviceInfo&, const Tuning&)> plan;
  /// The tunings worth measuring.
  std::vector<Tuning> candidates = {};
};

/// Throws BeyondDevice, with the reason, if a launch exceeds one of the device's limits.
void check_limits(const Plan& plan, const DeviceInfo& device);

/// Throws BeyondDevice unless a count that shaders keep in 32 bits is below 2^31.
void require_32_bits(double count, std::string_view what);

/// How many workgroups of a few hundred threads keep the device busy to the end.
int64_t groups_to_fill(const DeviceInfo& device);

/// A sum over `length` items, cut into ranges for different workgroups.
struct Splits {
  int64_t count;
  /// Items in each; a multiple of the step.
  int64_t length;
};

struct SplitRequest {
  int64_t length;
  /// Items that a workgroup takes at a time, and a thread's loop iterations for them.
  int64_t step;
  int64_t iterations_per_step;
  /// The workgroups that there are without splitting.
  int64_t groups;
  /// By default no split is shorter than this many steps.
  int64_t least_steps;
};

/// `tuning.splits` of them, or by default enough to fill the device; always enough for its loop
/// limit, and none empty.
Splits split(const SplitRequest& request, const DeviceInfo& device, const Tuning& tuning);

}  // namespace kernels::vulkan
