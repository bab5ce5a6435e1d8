// Devices, memory, streams and graphs under CUDA or HIP, whichever library the program links. No
// header of the library needs the vendor's. Every call is checked, and works on the calling
// thread's current device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kernels::gpu {

/// No driver, no device, a failed call: `what()` says which.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The work is valid, but exceeds this device's memory or another of its limits.
struct BeyondDevice : Error {
  using Error::Error;
};

/// `cuda` or `hip`.
std::string_view platform_name();

struct DeviceInfo {
  int index = 0;
  std::string name = {};
  /// `sm_90`, `gfx90a`.
  std::string architecture = {};
  std::string driver_version = {};
  std::string runtime_version = {};
  /// CUDA's compute capability times ten; 0 under HIP.
  int capability = 0;
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  /// Of the hardware: 32 or 64.
  int warp_size = 32;
  /// The most that one block may have, static and dynamic together.
  int64_t shared_bytes = 0;
  int64_t cache_bytes = 0;
  int64_t memory_bytes = 0;

  /// Whether it has CUDA's `mma` and `ldmatrix`.
  bool has_tensor_cores() const { return capability >= 80; }
  /// How many blocks of this size it holds at once, if registers and shared memory allow.
  int64_t resident_blocks(int threads) const {
    return int64_t{multiprocessors} * (threads_per_multiprocessor / threads);
  }
  /// Names the model in a Policy: `cuda:sm_90:132`, with the number of multiprocessors.
  std::string policy_name() const;
};

DeviceInfo current_device();

/// Makes current the device that `selector` names: an index, or a part of its name in any case. An
/// empty one takes the device with the most multiprocessors. Throws Error, listing the devices.
DeviceInfo select_device(std::string_view selector = {});

/// A caller's cudaStream_t or hipStream_t; by default, the default stream.
struct Stream {
  void* handle = nullptr;

  Stream(void* native = nullptr) : handle(native) {}

  void synchronize() const;
  bool is_capturing() const;
};

/// Frees a handle of the runtime's.
using Handle = std::unique_ptr<void, void (*)(void*)>;

/// A new stream, which does not wait for the default one.
class OwnedStream : public Stream {
 public:
  OwnedStream();

 private:
  Handle owner_;
};

/// Device memory, aligned to 256 bytes. Each call has finished when it returns, and waits for no
/// stream but the default one.
class Buffer {
 public:
  /// Throws BeyondDevice if there is no room.
  explicit Buffer(int64_t bytes);

  int64_t bytes() const { return bytes_; }
  template <class T = void>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }

  void upload(std::span<const std::byte> source, int64_t offset = 0);
  void download(std::span<std::byte> target, int64_t offset = 0) const;
  void fill(uint8_t value);
  /// Repeats the first `period` bytes to the end.
  void repeat(int64_t period);

 private:
  std::byte* range(int64_t offset, size_t size) const;

  Handle memory_;
  int64_t bytes_;
};

// Between device addresses, in the stream's order.
void enqueue_copy(void* target, const void* source, int64_t bytes, Stream stream);
void enqueue_fill(void* target, uint8_t value, int64_t bytes, Stream stream);

/// Work recorded once, to be launched as a whole.
class Graph {
 public:
  /// Records what `enqueue` puts on the stream that it is given, and runs none of it.
  explicit Graph(const std::function<void(Stream)>& enqueue);

  /// Does ahead of time what the first launch would have to.
  void upload(Stream stream) const;
  /// Not on a stream that is itself capturing.
  void launch(Stream stream) const;

 private:
  Handle executable_;
};

/// A point in a stream, with the device's time there.
class Event {
 public:
  Event();

  void record(Stream stream);
  /// Waits for this event.
  double seconds_since(const Event& start) const;

 private:
  Handle event_;
};

}  // namespace kernels::gpu
