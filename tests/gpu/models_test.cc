#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

TEST(Models, Perceptrons) {
  expect_correct("mlp_infer/dims:20x70x9/batch:1,18");
  expect_correct("mlp_train/dims:20x70x9/batch:1,18/steps:3");
  expect_correct("mlp_train/dims:4x8x4/batch:3/steps:64,70");
  expect_random_cases_correct("mlp_train", 3);
}

TEST(Models, Unet) { expect_correct("unet/n:2/size:8"); }

TEST(Models, Cublas) {
  expect_peer_correct("cublas", "mlp_infer/dims:128x256x64/batch:64");
  expect_peer_correct("cublas", "mlp_train/dims:128x256x64/batch:64/steps:70");
}

}  // namespace
}  // namespace kernels::gpu
