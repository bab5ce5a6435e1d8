#include "tests/gpu/emulation/threads.h"

#include <alloca.h>

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <map>
#include <optional>
#include <vector>

#include "tests/gpu/emulation/memory.h"

namespace emulation {
namespace {

namespace context = boost::context;

constexpr int kLanes = 32;
constexpr int kMostGathered = 128;
constexpr int64_t kMostStaticShared = 48 << 10;
constexpr size_t kStackBytes = 256 << 10;

enum class State { ready, at_warp, at_barrier, done };

struct Copy {
  void* target;
  const void* source;
  int bytes;
  int64_t group;
};

struct Thread {
  context::fiber fiber;
  State state = State::done;
  /// The barrier's line, or the size of what it gathers: the same for all that meet.
  int meeting = 0;
  std::vector<Copy> copies;
  int64_t groups = 0;
};

/// Two sets of slots, so that a lane can go on to its next gather while others read this one's.
struct Warp {
  alignas(16) std::array<std::array<char, kLanes * kMostGathered>, 2> slots;
  int turn = 0;
};

/// Visits [0, count) upwards, downwards, or in strides, by the launch's number.
class Order {
 public:
  void advance() { ++launches_; }

  int64_t operator()(int64_t position, int64_t count) const {
    // Prime, and more than any count.
    constexpr int64_t kStride = 2654435761;
    // Of five, so that it does not keep step with a plan of two or three launches.
    const int64_t kind = launches_ % 5;
    if (kind == 4) return (position + launches_) % count * kStride % count;
    return kind % 2 == 0 ? position : count - 1 - position;
  }

 private:
  int64_t launches_ = 0;
};

struct Fault {
  std::string message;
};

class Block {
 public:
  std::string run_grid(const Launch& launch) {
    launch_ = &launch;
    order_.advance();
    dynamic_.emplace(launch.dynamic_bytes, 128);
    statics_.clear();
    gridDim = launch.blocks;
    blockDim = launch.threads;
    const int64_t count = int64_t{gridDim.x} * gridDim.y * gridDim.z;
    try {
      for (int64_t position = 0; position < count; ++position) {
        const int64_t index = order_(position, count);
        blockIdx =
            dim3(index % gridDim.x, index / gridDim.x % gridDim.y, index / gridDim.x / gridDim.y);
        run_block();
      }
    } catch (const Fault& fault) {
      // Their stacks are in the middle of the kernel.
      for (Thread& thread : threads_) thread = {};
      return fault.message + ", in block " + std::to_string(blockIdx.x);
    }
    return "";
  }

  Thread& current() { return threads_[threadIdx.x]; }

  void wait(State state, int meeting) {
    current().state = state;
    current().meeting = meeting;
    scheduler_ = std::move(scheduler_).resume();
  }

  [[noreturn]] void fault(const std::string& message) {
    fault_ = message + " by thread " + std::to_string(threadIdx.x);
    for (;;) wait(State::done, 0);
  }

  const void* gather(const void* value, int bytes) {
    if (bytes > kMostGathered) fault("a gather of more than the emulation holds");
    Warp& warp = warps_[threadIdx.x / kLanes];
    char* const slots = warp.slots[warp.turn].data();
    std::memcpy(slots + threadIdx.x % kLanes * bytes, value, bytes);
    wait(State::at_warp, bytes);
    return slots;
  }

  void* dynamic_shared() { return dynamic_->data(); }

  void* static_shared(const void* key, int64_t bytes) {
    const auto [place, is_new] = statics_.try_emplace(key, bytes, 16);
    if (is_new) {
      int64_t total = 0;
      for (const auto& [other, memory] : statics_) total += kernels::round_up(memory.bytes(), 16);
      if (total > kMostStaticShared || total + dynamic_->bytes() > launch_->shared_limit)
        fault("too much shared memory asked for");
    }
    return place->second.data();
  }

  bool is_shared(const void* address, int bytes) const {
    return dynamic_->holds(address, bytes) || std::ranges::any_of(statics_, [&](const auto& entry) {
             return entry.second.holds(address, bytes);
           });
  }

 private:
  context::fiber new_fiber(int index) {
    return {std::allocator_arg, context::protected_fixedsize_stack(kStackBytes),
            [this, index](context::fiber&& scheduler) -> context::fiber {
              scheduler_ = std::move(scheduler);
              // Or the tops of all the stacks would share a few sets of the cache.
              *static_cast<volatile char*>(alloca(index % 16 * 256 + 1)) = 0;
              for (;;) {
                launch_->body();
                wait(State::done, 0);
              }
            }};
  }

  void run_block() {
    const int count = launch_->threads;
    dynamic_->poison();
    for (const auto& [key, memory] : statics_) memory.poison();
    for (int index = 0; index < count; ++index) {
      Thread& thread = threads_[index];
      if (!thread.fiber) thread.fiber = new_fiber(index);
      thread.state = State::ready;
      thread.copies.clear();
    }
    // Each warp runs as far ahead of the others as it can, which is what shows a missing barrier.
    for (const int warps = (count + kLanes - 1) / kLanes;;) {
      for (int position = 0; position < warps; ++position) run_warp(order_(position, warps));
      const Thread& first = threads_[0];
      for (int index = 1; index < count; ++index) {
        if (threads_[index].state == first.state && threads_[index].meeting == first.meeting)
          continue;
        throw Fault{"threads 0 and " + std::to_string(index) + " diverge at a barrier (lines " +
                    std::to_string(first.meeting) + " and " +
                    std::to_string(threads_[index].meeting) + ")"};
      }
      if (first.state == State::done) return;
      for (int index = 0; index < count; ++index) threads_[index].state = State::ready;
    }
  }

  /// Until each lane is at a barrier or done.
  void run_warp(int index) {
    Thread* const lanes = &threads_[index * kLanes];
    const int count = std::min(kLanes, launch_->threads - index * kLanes);
    std::array<int, kLanes> order{};
    for (int position = 0; position < count; ++position) order[position] = order_(position, count);
    for (Warp& warp = warps_[index];; warp.turn ^= 1) {
      const Thread* waiting = nullptr;
      for (int position = 0; position < count; ++position) {
        Thread& thread = lanes[order[position]];
        if (thread.state != State::ready) continue;
        threadIdx = dim3(&thread - threads_.data(), 0, 0);
        thread.fiber = std::move(thread.fiber).resume();
        if (!fault_.empty()) throw Fault{std::exchange(fault_, {})};
        if (thread.state == State::at_warp) waiting = &thread;
      }
      if (waiting == nullptr) return;
      const int bytes = waiting->meeting;
      for (int lane = 0; lane < kLanes; ++lane) {
        if (lane >= count || lanes[lane].state == State::done) {
          std::memset(&warp.slots[warp.turn][lane * bytes], 0xFF, bytes);
        } else if (lanes[lane].state == State::at_warp && lanes[lane].meeting == bytes) {
          lanes[lane].state = State::ready;
        } else {
          throw Fault{"thread " + std::to_string(index * kLanes + lane) + " misses a shuffle"};
        }
      }
    }
  }

  const Launch* launch_ = nullptr;
  Order order_;
  std::optional<Memory> dynamic_;
  std::map<const void*, Memory> statics_;
  std::string fault_;
  context::fiber scheduler_;
  std::array<Warp, 1024 / kLanes> warps_;
  std::array<Thread, 1024> threads_;
};

Block block;

}  // namespace

std::string run_grid(const Launch& launch) { return block.run_grid(launch); }

void fault(const std::string& message) { block.fault(message); }

void barrier(int line) { block.wait(State::at_barrier, line); }

const void* gather_bytes(const void* value, int bytes) { return block.gather(value, bytes); }

void* static_shared(const void* key, int64_t bytes) { return block.static_shared(key, bytes); }

void* dynamic_shared() { return block.dynamic_shared(); }

void start_copy(void* shared, const void* global, int bytes) {
  if (!block.is_shared(shared, bytes)) fault("an asynchronous copy to outside shared memory");
  // Whoever still needs what was there, or already needs what will be, finds NaN.
  std::memset(shared, 0xFF, bytes);
  block.current().copies.push_back({shared, global, bytes, block.current().groups});
}

void commit_copies() { ++block.current().groups; }

void wait_copies(int pending_groups) {
  Thread& thread = block.current();
  std::erase_if(thread.copies, [&](const Copy& copy) {
    if (copy.group >= thread.groups - pending_groups) return false;
    copy.source != nullptr ? std::memcpy(copy.target, copy.source, copy.bytes)
                           : std::memset(copy.target, 0, copy.bytes);
    return true;
  });
}

int64_t clock() {
  static int64_t cycles = 0;
  return cycles += 100'000;
}

}  // namespace emulation
