// A softmax on a GPU, from plain C++. Your own device pointers and stream serve as well as these.
#include <cstdio>
#include <vector>

#include "kernels/gpu/tensor.h"

namespace gpu = kernels::gpu;

int main() try {
  const gpu::DeviceInfo device = gpu::select_device();
  const gpu::Plan plan = gpu::softmax({nullptr, kernels::DType::f32, {2, 4}}, 1).plan(device);

  std::vector<float> values = {0, 0, 0, 0, 1, 2, 3, 4};
  gpu::Buffer memory(std::ssize(values) * sizeof(float));
  memory.upload(std::as_bytes(std::span(values)));
  const gpu::OwnedStream stream;
  plan.run({memory.data(), memory.data()}, stream);
  stream.synchronize();
  memory.download(std::as_writable_bytes(std::span(values)));

  for (const float value : values) std::printf("%.2f ", value);
  std::printf("on %s\n", device.name.c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
