// The emulation must fail the kernels that a GPU would.
#include "kernels/gpu/memory.cuh"
#include "kernels/gpu/warp.cuh"
#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

using testing::Each;

using Kernel = void (*)(float*);
constexpr int kThreads = 128;

std::vector<float> run(Kernel kernel, int threads = kThreads, int64_t shared_bytes = 0) {
  const Buffer out = uploaded(std::vector<float>(kThreads));
  launch(kernel, {1, threads, shared_bytes}, {}, out.data<float>());
  return downloaded<float>(out);
}

void expect_fault(Kernel kernel, const std::string& cause) {
  EXPECT_THAT([=] { run(kernel); }, fails_with(cause));
}

TEST(Emulation, WarpsHaveThirtyTwoLanesAtEitherWidth) {
  on_each_device([](const DeviceInfo& /*device*/) {
    EXPECT_THAT(run([](float* out) {
                  out[threadIdx.x] = warp_reduce(1.F) + block_reduce(1.F, Plus(), 64);
                }),
                Each(96));
    const auto votes = run([](float* out) {
      out[threadIdx.x] = static_cast<float>(ballot(lane_index() == warp_index()));
    });
    for (int thread = 0; thread < kThreads; ++thread) EXPECT_EQ(votes[thread], 1 << thread / kWarp);
  });
}

TEST(Emulation, RefusesWhatTheHardwareWould) {
  on_each_device([](const DeviceInfo& device) {
    expect_fault([](float* out) { store(out + 1, Pack<float, 4>{}); }, "misaligned");
    expect_fault([](float* out) { copy_async(out, out); }, "outside shared memory");
    expect_fault(
        [](float* /*out*/) {
          if (threadIdx.x > 40) __syncthreads();
        },
        "diverge at a barrier");
    expect_fault([](float* /*out*/) { threadIdx.x == 3 ? __syncthreads() : sync_warp(); },
                 "misses a shuffle");
    expect_fault(
        [](float* out) {
          KERNELS_SHARED(large, float[13000]);
          *out = large[0];
        },
        "too much shared memory");
    const Kernel idle = [](float* /*out*/) {};
    run(idle, kThreads, device.shared_bytes);
    EXPECT_THAT([&] { run(idle, kThreads, device.shared_bytes + 1); },
                fails_with<BeyondDevice>("shared"));
    EXPECT_THAT([&] { run(idle, 1025); }, fails_with("1025 threads"));
    EXPECT_THAT([&] { launch(idle, {1, 1, 0, 65536}, {}, nullptr); },
                fails_with<BeyondDevice>("too large"));
    EXPECT_THAT([] { Graph([](Stream /*stream*/) { Buffer(1); }); },
                fails_with("during a capture"));
  });
}

#if defined(__x86_64__) && !defined(__clang__)
template <int kMost>
KERNELS_GLOBAL(kMost, 1)
void bounded(float* /*out*/) {}

TEST(Emulation, HoldsAKernelToItsLaunchBounds) {
  run(bounded<kThreads>);
  expect_fault(bounded<kThreads - kWarp>, "128 threads");
}
#endif

TEST(Emulation, UnwrittenAndUnawaitedMemoryIsNan) {
  EXPECT_THAT(run([](float* out) { out[threadIdx.x] = dynamic_shared<float>()[threadIdx.x]; },
                  kThreads, 512),
              Each(testing::IsNan()));
  const Kernel copy = [](float* out) {
    KERNELS_SHARED(cells, float[2][kThreads]);
    for (auto& stage : cells) {
      copy_async<4>(&stage[threadIdx.x], out + threadIdx.x);
      commit_copies();
    }
    wait_copies<1>();
    out[threadIdx.x] = cells[0][threadIdx.x] == 0 && std::isnan(cells[1][threadIdx.x]) ? 1 : 0;
  };
  EXPECT_THAT(run(copy), Each(1));
}

TEST(Emulation, AMissingBarrierShowsWhicheverWayTheDataFlows) {
  const Kernel from_below = [](float* out) {
    KERNELS_SHARED(cells, float[kThreads]);
    cells[threadIdx.x] = 1;
    out[threadIdx.x] = cells[threadIdx.x / 2];
  };
  const Kernel from_above = [](float* out) {
    KERNELS_SHARED(cells, float[kThreads]);
    cells[threadIdx.x] = 1;
    out[threadIdx.x] = cells[threadIdx.x | 64];
  };
  for (const Kernel kernel : {from_below, from_above}) {
    float sum = 0;
    for (int launches = 0; launches < 4; ++launches) {
      for (const float value : run(kernel)) sum += value;
    }
    EXPECT_TRUE(std::isnan(sum));
  }
}

}  // namespace
}  // namespace kernels::gpu
