#include "tests/support/cases.h"

#include <gtest/gtest.h>

#include "tests/support/command.h"

namespace bench::test {
namespace {

class Perceptrons : public testing::TestWithParam<std::string> {};

TEST_P(Perceptrons, AreRightOnRandomCases) {
  expect_random_cases_correct(GetParam(), "mlp_infer", 12);
  expect_random_cases_correct(GetParam(), "mlp_train", 12);
}

INSTANTIATE_TEST_SUITE_P(Each, Perceptrons,
                         testing::Values("native", "onednn", "openblas", "eigen"),
                         [](const auto& test) { return test.param; });

TEST(Unet, NativeIsRight) { expect_correct("native", "unet/n:1,3/size:4,20,36"); }

TEST(Unet, OneDnnIsRight) { expect_correct("onednn", "unet/n:1,3/size:4,20"); }

TEST(Models, AnImpossibleCaseNamesItsKey) {
  expect_rejected("kernels_bench --case=unet/n:1/size:30", "size:30 is not a multiple of 4");
  expect_rejected("kernels_bench --case=mlp_infer/dims:4x4/batch:1",
                  "dims:4x4 is not inputs x hidden x outputs");
}

}  // namespace
}  // namespace bench::test
