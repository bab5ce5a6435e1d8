#include "tests/gpu/fixture.h"

namespace kernels::gpu {
namespace {

TEST(Tensors, Gelu) { expect_correct("gelu/shape:1000,1001/dtype:f32,f64,f16,bf16"); }
TEST(Tensors, RandomCases) { expect_random_cases_correct("gelu", 10); }
TEST(Tensors, EveryTuning) { expect_tunings_correct("gelu/shape:1000"); }

}  // namespace
}  // namespace kernels::gpu
