// The part of CUDA's runtime API that the library calls, for two emulated devices:
//   0  "warp 32"  an H100's limits and multiprocessors, with tensor cores
//   1  "warp 64"  an MI200's limits, three multiprocessors and no tensor cores
// Work runs as it is enqueued, unless the stream is capturing.
#pragma once

#include "kernels/gpu/launch.h"
#include "tests/gpu/emulation/threads.h"

enum emulatedError_t { emulatedSuccess, emulatedErrorMemoryAllocation, emulatedErrorOther };
enum emulatedMemcpyKind {
  emulatedMemcpyHostToDevice,
  emulatedMemcpyDeviceToHost,
  emulatedMemcpyDeviceToDevice
};
enum emulatedStreamCaptureStatus {
  emulatedStreamCaptureStatusNone,
  emulatedStreamCaptureStatusActive
};
enum emulatedOption {
  emulatedStreamNonBlocking,
  emulatedStreamCaptureModeRelaxed,
  emulatedDevAttrMaxSharedMemoryPerBlockOptin,
  emulatedFuncAttributeMaxDynamicSharedMemorySize
};

using emulatedStream_t = struct EmulatedStream*;
using emulatedGraph_t = struct EmulatedGraph*;
using emulatedGraphExec_t = emulatedGraph_t;
using emulatedEvent_t = struct EmulatedEvent*;

struct emulatedDeviceProp {
  const char* name;
  int major, minor;
  int multiProcessorCount, maxThreadsPerMultiProcessor, warpSize, l2CacheSize;
  size_t totalGlobalMem, sharedMemPerBlockOptin;
};

struct emulatedFuncAttributes {
  size_t sharedSizeBytes;
  int maxDynamicSharedSizeBytes;
};

const char* emulatedGetErrorString(emulatedError_t status);
emulatedError_t emulatedGetLastError();
emulatedError_t emulatedDriverGetVersion(int* version);
emulatedError_t emulatedRuntimeGetVersion(int* version);
emulatedError_t emulatedGetDeviceCount(int* count);
emulatedError_t emulatedGetDevice(int* index);
emulatedError_t emulatedSetDevice(int index);
emulatedError_t emulatedGetDeviceProperties(emulatedDeviceProp* properties, int index);
emulatedError_t emulatedDeviceGetAttribute(int* value, emulatedOption attribute, int index);

emulatedError_t emulatedMalloc(void** address, size_t bytes);
emulatedError_t emulatedFree(void* address);
emulatedError_t emulatedMemcpy(void* target, const void* source, size_t bytes,
                               emulatedMemcpyKind kind);
emulatedError_t emulatedMemcpyAsync(void* target, const void* source, size_t bytes,
                                    emulatedMemcpyKind kind, emulatedStream_t stream);
emulatedError_t emulatedMemsetAsync(void* target, int value, size_t bytes, emulatedStream_t stream);

emulatedError_t emulatedStreamCreateWithFlags(emulatedStream_t* stream, emulatedOption flags);
emulatedError_t emulatedStreamDestroy(emulatedStream_t stream);
emulatedError_t emulatedStreamSynchronize(emulatedStream_t stream);
emulatedError_t emulatedStreamIsCapturing(emulatedStream_t stream,
                                          emulatedStreamCaptureStatus* status);
emulatedError_t emulatedStreamBeginCapture(emulatedStream_t stream, emulatedOption mode);
emulatedError_t emulatedStreamEndCapture(emulatedStream_t stream, emulatedGraph_t* graph);

emulatedError_t emulatedGraphInstantiateWithFlags(emulatedGraphExec_t* executable,
                                                  emulatedGraph_t graph, int flags);
emulatedError_t emulatedGraphUpload(emulatedGraphExec_t executable, emulatedStream_t stream);
emulatedError_t emulatedGraphLaunch(emulatedGraphExec_t executable, emulatedStream_t stream);
emulatedError_t emulatedGraphDestroy(emulatedGraph_t graph);
emulatedError_t emulatedGraphExecDestroy(emulatedGraphExec_t executable);

emulatedError_t emulatedEventCreate(emulatedEvent_t* event);
emulatedError_t emulatedEventDestroy(emulatedEvent_t event);
emulatedError_t emulatedEventRecord(emulatedEvent_t event, emulatedStream_t stream);
emulatedError_t emulatedEventSynchronize(emulatedEvent_t event);
emulatedError_t emulatedEventElapsedTime(float* milliseconds, emulatedEvent_t start,
                                         emulatedEvent_t end);

emulatedError_t emulatedFuncGetAttributes(emulatedFuncAttributes* attributes, const void* kernel);
emulatedError_t emulatedFuncSetAttribute(const void* kernel, emulatedOption attribute, int value);
emulatedError_t emulatedLaunchKernel(const kernels::gpu::Call& call, dim3 blocks, int threads,
                                     int64_t shared_bytes, emulatedStream_t stream);
