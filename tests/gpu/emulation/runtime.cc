#include "tests/gpu/emulation/runtime.h"

#include <chrono>
#include <map>
#include <optional>
#include <vector>

#include "tests/gpu/emulation/memory.h"

using Work = std::function<emulatedError_t()>;

struct EmulatedGraph {
  std::vector<Work> nodes;
};

struct EmulatedStream {
  std::optional<EmulatedGraph> capture;
};

struct EmulatedEvent {
  std::chrono::steady_clock::time_point time;
};

namespace {

constexpr std::array<emulatedDeviceProp, 2> kDevices = {{
    {"emulated warp 32", 9, 0, 132, 2048, 32, 50 << 20, size_t{4} << 30, 227 << 10},
    {"emulated warp 64", 0, 0, 3, 2048, 64, 64 << 10, 4 << 20, 64 << 10},
}};
constexpr int kSharedWithoutAsking = 48 << 10;
constexpr size_t kMostParameterBytes = 4096;

int current_device = 0;
int captures = 0;
std::string last_error;
std::map<const void*, emulation::Memory, std::greater<>> allocations;
/// By device and kernel.
std::map<std::pair<int, const void*>, int> shared_allowed;

emulatedError_t fail(const std::string& message) {
  last_error = message;
  return emulatedErrorOther;
}

template <class T>
emulatedError_t answer(T* place, std::type_identity_t<T> value) {
  *place = value;
  return emulatedSuccess;
}

template <class T>
emulatedError_t destroy(T* handle) {
  delete handle;
  return emulatedSuccess;
}

bool on_device(const void* address, size_t bytes) {
  const auto found = allocations.lower_bound(address);
  return found != allocations.end() && found->second.holds(address, static_cast<int64_t>(bytes));
}

/// What KERNELS_GLOBAL declared, if it could record it. Padding may add a no-op or two.
int most_threads(const void* kernel) {
  constexpr uint8_t kNoOp = 0x90;
  int count = 0;
  while (static_cast<const uint8_t*>(kernel)[-1 - count] == kNoOp) ++count;
  return count < 4 ? 1024 : std::min(count / 4 * 32, 1024);
}

bool is_capturing(emulatedStream_t stream) { return stream != nullptr && stream->capture; }

emulatedError_t enqueue(emulatedStream_t stream, const Work& work) {
  if (!is_capturing(stream))
    return captures > 0 ? fail("work on another stream during a capture") : work();
  stream->capture->nodes.push_back(work);
  return emulatedSuccess;
}

}  // namespace

const char* emulatedGetErrorString(emulatedError_t status) {
  return status == emulatedErrorMemoryAllocation ? "out of memory" : last_error.c_str();
}

emulatedError_t emulatedGetLastError() { return emulatedSuccess; }
emulatedError_t emulatedDriverGetVersion(int* version) { return answer(version, 1000); }
emulatedError_t emulatedRuntimeGetVersion(int* version) { return answer(version, 1000); }
emulatedError_t emulatedGetDeviceCount(int* count) { return answer(count, kDevices.size()); }
emulatedError_t emulatedGetDevice(int* index) { return answer(index, current_device); }
emulatedError_t emulatedSetDevice(int index) { return answer(&current_device, index); }

emulatedError_t emulatedGetDeviceProperties(emulatedDeviceProp* properties, int index) {
  return answer(properties, kDevices.at(index));
}

emulatedError_t emulatedDeviceGetAttribute(int* value, emulatedOption /*attribute*/, int index) {
  return answer(value, kDevices.at(index).sharedMemPerBlockOptin);
}

emulatedError_t emulatedMalloc(void** address, size_t bytes) {
  if (captures > 0) return fail("an allocation during a capture");
  if (bytes > kDevices[0].totalGlobalMem) return emulatedErrorMemoryAllocation;
  auto node = allocations.extract(allocations.try_emplace(nullptr, bytes, 256).first);
  node.key() = *address = node.mapped().data();
  allocations.insert(std::move(node));
  return emulatedSuccess;
}

emulatedError_t emulatedFree(void* address) {
  return allocations.erase(address) == 1 ? emulatedSuccess : fail("no such allocation");
}

emulatedError_t emulatedMemcpy(void* target, const void* source, size_t bytes,
                               emulatedMemcpyKind kind) {
  return emulatedMemcpyAsync(target, source, bytes, kind, nullptr);
}

emulatedError_t emulatedMemcpyAsync(void* target, const void* source, size_t bytes,
                                    emulatedMemcpyKind kind, emulatedStream_t stream) {
  if (on_device(target, bytes) != (kind != emulatedMemcpyDeviceToHost) ||
      on_device(source, bytes) != (kind != emulatedMemcpyHostToDevice)) {
    return fail("a copy's memory is not where its kind says");
  }
  return enqueue(stream, [=] {
    std::memcpy(target, source, bytes);
    return emulatedSuccess;
  });
}

emulatedError_t emulatedMemsetAsync(void* target, int value, size_t bytes,
                                    emulatedStream_t stream) {
  if (!on_device(target, bytes)) return fail("a fill outside device memory");
  return enqueue(stream, [=] {
    std::memset(target, value, bytes);
    return emulatedSuccess;
  });
}

emulatedError_t emulatedStreamCreateWithFlags(emulatedStream_t* stream, emulatedOption /*flags*/) {
  return answer(stream, new EmulatedStream);
}

emulatedError_t emulatedStreamDestroy(emulatedStream_t stream) { return destroy(stream); }

emulatedError_t emulatedStreamSynchronize(emulatedStream_t stream) {
  return is_capturing(stream) ? fail("a wait for a capturing stream") : emulatedSuccess;
}

emulatedError_t emulatedStreamIsCapturing(emulatedStream_t stream,
                                          emulatedStreamCaptureStatus* status) {
  return answer(status, is_capturing(stream) ? emulatedStreamCaptureStatusActive
                                             : emulatedStreamCaptureStatusNone);
}

emulatedError_t emulatedStreamBeginCapture(emulatedStream_t stream, emulatedOption /*mode*/) {
  stream->capture.emplace();
  ++captures;
  return emulatedSuccess;
}

emulatedError_t emulatedStreamEndCapture(emulatedStream_t stream, emulatedGraph_t* graph) {
  --captures;
  return answer(graph, new EmulatedGraph(*std::exchange(stream->capture, {})));
}

emulatedError_t emulatedGraphInstantiateWithFlags(emulatedGraphExec_t* executable,
                                                  emulatedGraph_t graph, int /*flags*/) {
  return answer(executable, new EmulatedGraph(*graph));
}

emulatedError_t emulatedGraphUpload(emulatedGraphExec_t /*executable*/, emulatedStream_t stream) {
  return emulatedStreamSynchronize(stream);
}

emulatedError_t emulatedGraphLaunch(emulatedGraphExec_t executable, emulatedStream_t stream) {
  if (is_capturing(stream)) return fail("a graph's launch on a capturing stream");
  for (const Work& node : executable->nodes) {
    if (const emulatedError_t status = node(); status != emulatedSuccess) return status;
  }
  return emulatedSuccess;
}

emulatedError_t emulatedGraphDestroy(emulatedGraph_t graph) { return destroy(graph); }
emulatedError_t emulatedGraphExecDestroy(emulatedGraphExec_t executable) {
  return destroy(executable);
}

emulatedError_t emulatedEventCreate(emulatedEvent_t* event) {
  return answer(event, new EmulatedEvent);
}
emulatedError_t emulatedEventDestroy(emulatedEvent_t event) { return destroy(event); }
emulatedError_t emulatedEventSynchronize(emulatedEvent_t /*event*/) { return emulatedSuccess; }

emulatedError_t emulatedEventRecord(emulatedEvent_t event, emulatedStream_t stream) {
  return enqueue(stream, [=] { return answer(&event->time, std::chrono::steady_clock::now()); });
}

emulatedError_t emulatedEventElapsedTime(float* milliseconds, emulatedEvent_t start,
                                         emulatedEvent_t end) {
  return answer(milliseconds,
                std::chrono::duration<float, std::milli>(end->time - start->time).count());
}

emulatedError_t emulatedFuncGetAttributes(emulatedFuncAttributes* attributes, const void* kernel) {
  const auto allowed = shared_allowed.try_emplace({current_device, kernel}, kSharedWithoutAsking);
  return answer(attributes, {0, allowed.first->second});
}

emulatedError_t emulatedFuncSetAttribute(const void* kernel, emulatedOption /*attribute*/,
                                         int value) {
  return answer(&shared_allowed[{current_device, kernel}], value);
}

emulatedError_t emulatedLaunchKernel(const kernels::gpu::Call& call, dim3 blocks, int threads,
                                     int64_t shared_bytes, emulatedStream_t stream) {
  emulatedFuncAttributes attributes{};
  emulatedFuncGetAttributes(&attributes, call.kernel);
  if (threads < 1 || threads > most_threads(call.kernel))
    return fail("a block of " + std::to_string(threads) + " threads");
  if (shared_bytes > attributes.maxDynamicSharedSizeBytes) return fail("too much shared memory");

  std::vector<std::vector<char>> values;
  size_t total = 0;
  for (size_t index = 0; index < call.sizes.size(); ++index) {
    const char* const first = static_cast<const char*>(call.arguments[index]);
    total += values.emplace_back(first, first + call.sizes[index]).size();
  }
  if (total > kMostParameterBytes) return fail("too many bytes of parameters");

  return enqueue(stream, [=, kernel = call.kernel, invoke = call.invoke]() mutable {
    std::vector<void*> addresses(values.size());
    for (size_t index = 0; index < values.size(); ++index) addresses[index] = values[index].data();
    const emulatedDeviceProp& device = kDevices[current_device];
    warpSize = device.warpSize;
    const std::string fault = emulation::run_grid(
        {blocks, threads, shared_bytes, static_cast<int64_t>(device.sharedMemPerBlockOptin),
         [&] { invoke(kernel, addresses.data()); }});
    return fault.empty() ? emulatedSuccess : fail(fault);
  });
}
