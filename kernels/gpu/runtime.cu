#include "kernels/gpu/runtime.h"

#include "architectures.h"
#include "kernels/core/error.h"
#include "kernels/core/selector.h"
#include "kernels/gpu/check.cuh"

#define API KERNELS_GPU_API
#define CALL KERNELS_GPU_CALL

namespace kernels::gpu {
namespace {

#if !defined(__HIPCC__)
/// Its only use is to ask whether the build has code for a device.
__global__ void empty_kernel() {}
#endif

API(Stream_t) native(Stream stream) { return static_cast<API(Stream_t)>(stream.handle); }

/// A failure to free is the echo of an earlier one, which has been reported.
template <class Native, auto kDestroy>
void destroy(void* handle) {
  static_cast<void>(kDestroy(static_cast<Native>(handle)));
}

std::string version_text(int version) {
#if defined(__HIPCC__)
  return std::to_string(version / 10'000'000) + "." + std::to_string(version / 100'000 % 100);
#else
  return std::to_string(version / 1000) + "." + std::to_string(version / 10 % 100);
#endif
}

DeviceInfo describe(int index) {
#if defined(__HIPCC__)
  hipDeviceProp_t properties{};
#else
  API(DeviceProp) properties{};
#endif
  CALL(GetDeviceProperties, &properties, index);
  int driver = 0;
  int runtime = 0;
  CALL(DriverGetVersion, &driver);
  CALL(RuntimeGetVersion, &runtime);
  DeviceInfo info{.index = index,
                  .name = properties.name,
                  .driver_version = version_text(driver),
                  .runtime_version = version_text(runtime),
                  .multiprocessors = properties.multiProcessorCount,
                  .threads_per_multiprocessor = properties.maxThreadsPerMultiProcessor,
                  .warp_size = properties.warpSize,
                  .cache_bytes = properties.l2CacheSize,
                  .memory_bytes = static_cast<int64_t>(properties.totalGlobalMem)};
#if defined(__HIPCC__)
  // As in gfx90a:sramecc+:xnack-.
  const std::string target = properties.gcnArchName;
  info.architecture = target.substr(0, target.find(':'));
  info.shared_bytes = static_cast<int64_t>(properties.sharedMemPerBlock);
  if (info.name.empty()) info.name = info.architecture;
#else
  info.capability = 10 * properties.major + properties.minor;
  info.architecture = "sm_" + std::to_string(info.capability);
  info.shared_bytes = static_cast<int64_t>(properties.sharedMemPerBlockOptin);
#endif
  return info;
}

int count_devices() {
  int count = 0;
  const API(Error_t) status = API(GetDeviceCount)(&count);
  if (status == API(Success) && count > 0) return count;
  int driver = 0;
  CALL(DriverGetVersion, &driver);
  if (driver == 0) throw Error("there is no " KERNELS_GPU_NAME " driver");
  if (status == API(Success)) throw Error("there is no " KERNELS_GPU_NAME " device");
  throw Error(std::string("there is no usable " KERNELS_GPU_NAME " device: ") +
              API(GetErrorString)(status) + " (driver " + version_text(driver) + ")");
}

void require_code_for(const DeviceInfo& device) {
#if defined(__HIPCC__)
  // HIP's runtime aborts when it finds no code, so it mustn't be asked.
  const bool has_code =
      std::string_view(" " KERNELS_GPU_ARCHITECTURES " ").find(" " + device.architecture + " ") !=
      std::string_view::npos;
  const std::string cause = "not among them";
#else
  API(FuncAttributes) attributes{};
  const API(Error_t) status =
      API(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(empty_kernel));
  const bool has_code = status == API(Success);
  const std::string cause = API(GetErrorString)(status);
#endif
  if (has_code) return;
  throw Error("this build is for " KERNELS_GPU_ARCHITECTURES ", and " + device.name + " is " +
              device.architecture + ": " + cause);
}

/// Beyond 48 KiB in all, CUDA wants to be asked. Asking for all that there is, and not for this
/// launch's share, keeps threads that launch the same kernel from undoing each other's request.
void allow_shared_memory([[maybe_unused]] const void* kernel, [[maybe_unused]] int64_t bytes) {
#if !defined(__HIPCC__)
  if (bytes == 0) return;
  API(FuncAttributes) attributes{};
  CALL(FuncGetAttributes, &attributes, kernel);
  if (bytes <= attributes.maxDynamicSharedSizeBytes) return;
  int device = 0;
  int most = 0;
  CALL(GetDevice, &device);
  CALL(DeviceGetAttribute, &most, API(DevAttrMaxSharedMemoryPerBlockOptin), device);
  most -= static_cast<int>(attributes.sharedSizeBytes);
  if (bytes > most) {
    throw BeyondDevice("a kernel needs " + std::to_string(bytes) +
                       " bytes of shared memory, and the device allows " + std::to_string(most));
  }
  CALL(FuncSetAttribute, kernel, API(FuncAttributeMaxDynamicSharedMemorySize), most);
#endif
}

}  // namespace

void check(API(Error_t) status, const char* call) {
  if (status == API(Success)) return;
  const std::string message = std::string(call) + ": " + API(GetErrorString)(status);
  // Or the next library to ask for the last error would take this one for its own.
  static_cast<void>(API(GetLastError)());
  if (status == API(ErrorMemoryAllocation)) throw BeyondDevice(message);
  throw Error(message);
}

std::string_view platform_name() { return KERNELS_GPU_NAME; }

std::string DeviceInfo::policy_name() const {
  return KERNELS_GPU_NAME ":" + architecture + ":" + std::to_string(multiprocessors);
}

DeviceInfo current_device() {
  count_devices();
  int index = 0;
  CALL(GetDevice, &index);
  return describe(index);
}

DeviceInfo select_device(std::string_view selector) {
  DeviceInfo best;
  std::string listing;
  for (int index = 0, count = count_devices(); index < count; ++index) {
    const DeviceInfo device = describe(index);
    listing += (index == 0 ? "" : "; ") + std::to_string(index) + " is " + device.name;
    if (selects(selector, index, device.name) && device.multiprocessors > best.multiprocessors)
      best = device;
  }
  if (best.multiprocessors == 0)
    throw Error("no " KERNELS_GPU_NAME " device matches '" + std::string(selector) +
                "': " + listing);
  CALL(SetDevice, best.index);
  require_code_for(best);
  return best;
}

void Stream::synchronize() const { CALL(StreamSynchronize, native(*this)); }

bool Stream::is_capturing() const {
  API(StreamCaptureStatus) status{};
  CALL(StreamIsCapturing, native(*this), &status);
  return status != API(StreamCaptureStatusNone);
}

OwnedStream::OwnedStream() : owner_(nullptr, destroy<API(Stream_t), API(StreamDestroy)>) {
  API(Stream_t) stream = nullptr;
  CALL(StreamCreateWithFlags, &stream, API(StreamNonBlocking));
  owner_.reset(handle = stream);
}

Buffer::Buffer(int64_t bytes) : memory_(nullptr, destroy<void*, API(Free)>), bytes_(bytes) {
  require(bytes >= 0, "gpu buffer: its size is ", bytes);
  void* address = nullptr;
  CALL(Malloc, &address, std::max<int64_t>(bytes, 1));
  memory_.reset(address);
}

std::byte* Buffer::range(int64_t offset, size_t size) const {
  require(offset >= 0 && offset <= bytes_ && size <= static_cast<size_t>(bytes_ - offset),
          "gpu buffer: ", size, " bytes at ", offset, " are outside its ", bytes_);
  return data<std::byte>() + offset;
}

void Buffer::upload(std::span<const std::byte> source, int64_t offset) {
  if (source.empty()) return;
  CALL(Memcpy, range(offset, source.size()), source.data(), source.size(), API(MemcpyHostToDevice));
  // From pageable memory, the call returns once the data is staged.
  Stream().synchronize();
}

void Buffer::download(std::span<std::byte> target, int64_t offset) const {
  if (target.empty()) return;
  CALL(Memcpy, target.data(), range(offset, target.size()), target.size(), API(MemcpyDeviceToHost));
}

void Buffer::fill(uint8_t value) {
  enqueue_fill(data(), value, bytes_, {});
  Stream().synchronize();
}

void Buffer::repeat(int64_t period) {
  require(period > 0, "gpu buffer: the period is ", period);
  for (int64_t done = period; done < bytes_; done *= 2)
    enqueue_copy(data<std::byte>() + done, data(), std::min(done, bytes_ - done), {});
  Stream().synchronize();
}

void enqueue_copy(void* target, const void* source, int64_t bytes, Stream stream) {
  if (bytes > 0)
    CALL(MemcpyAsync, target, source, bytes, API(MemcpyDeviceToDevice), native(stream));
}

void enqueue_fill(void* target, uint8_t value, int64_t bytes, Stream stream) {
  if (bytes > 0) CALL(MemsetAsync, target, value, bytes, native(stream));
}

Graph::Graph(const std::function<void(Stream)>& enqueue)
    : executable_(nullptr, destroy<API(GraphExec_t), API(GraphExecDestroy)>) {
  const OwnedStream stream;
  API(Graph_t) graph = nullptr;
  Handle owner(nullptr, destroy<API(Graph_t), API(GraphDestroy)>);
  // Relaxed, because a vendor's library may load code or allocate on its first call for a stream.
  CALL(StreamBeginCapture, native(stream), API(StreamCaptureModeRelaxed));
  try {
    enqueue(stream);
  } catch (...) {
    static_cast<void>(API(StreamEndCapture)(native(stream), &graph));
    owner.reset(graph);
    throw;
  }
  CALL(StreamEndCapture, native(stream), &graph);
  owner.reset(graph);
  API(GraphExec_t) executable = nullptr;
  CALL(GraphInstantiateWithFlags, &executable, graph, 0);
  executable_.reset(executable);
}

void Graph::upload([[maybe_unused]] Stream stream) const {
#if !defined(__HIPCC__)
  CALL(GraphUpload, static_cast<API(GraphExec_t)>(executable_.get()), native(stream));
#endif
}

void Graph::launch(Stream stream) const {
  CALL(GraphLaunch, static_cast<API(GraphExec_t)>(executable_.get()), native(stream));
}

Event::Event() : event_(nullptr, destroy<API(Event_t), API(EventDestroy)>) {
  API(Event_t) event = nullptr;
  CALL(EventCreate, &event);
  event_.reset(event);
}

void Event::record(Stream stream) {
  CALL(EventRecord, static_cast<API(Event_t)>(event_.get()), native(stream));
}

double Event::seconds_since(const Event& start) const {
  auto* const end = static_cast<API(Event_t)>(event_.get());
  float milliseconds = 0;
  CALL(EventSynchronize, end);
  CALL(EventElapsedTime, &milliseconds, static_cast<API(Event_t)>(start.event_.get()), end);
  return milliseconds * 1e-3;
}

void launch(const Call& call, const Grid& grid, Stream stream) {
  if (grid.blocks == 0 || grid.blocks_y == 0 || grid.blocks_z == 0) return;
  // HIP counts an axis's threads in 32 bits, and CUDA its blocks in 31.
  const int64_t most = platform_name() == "hip" ? UINT32_MAX / grid.threads : INT32_MAX;
  if (grid.blocks > most || std::max(grid.blocks_y, grid.blocks_z) > UINT16_MAX) {
    throw BeyondDevice("a grid of " + std::to_string(grid.blocks) + "x" +
                       std::to_string(grid.blocks_y) + "x" + std::to_string(grid.blocks_z) +
                       " blocks is too large");
  }
  allow_shared_memory(call.kernel, grid.shared_bytes);
  const dim3 blocks(grid.blocks, grid.blocks_y, grid.blocks_z);
#if defined(KERNELS_GPU_PLATFORM)
  CALL(LaunchKernel, call, blocks, grid.threads, grid.shared_bytes, native(stream));
#else
  CALL(LaunchKernel, call.kernel, blocks, dim3(grid.threads), call.arguments.data(),
       grid.shared_bytes, native(stream));
#endif
}

}  // namespace kernels::gpu
