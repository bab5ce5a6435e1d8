#include "benchmarks/harness/verify.h"

#include <gmock/gmock.h>

#include <cmath>

namespace bench {
namespace {

using testing::HasSubstr;

std::string failure_of(const std::vector<double>& actual, const Expected& expected,
                       DType dtype = DType::f32) {
  Tensor output({"out", dtype, {std::ssize(actual)}});
  for (int64_t index = 0; index < output.size(); ++index) output.set(index, actual[index]);
  return verify(output, expected, true).failure;
}

TEST(Verify, SpecialValuesMustMatch) {
  const Expected special{.values = {NAN, INFINITY}, .bounds = {1, INFINITY}};
  EXPECT_EQ(failure_of({NAN, INFINITY}, special), "");
  EXPECT_NE(failure_of({0, INFINITY}, special), "");
  EXPECT_NE(failure_of({NAN, -INFINITY}, special), "");
  EXPECT_NE(failure_of({NAN}, {.values = {1}, .bounds = {1e30}}), "");
  EXPECT_EQ(failure_of({INFINITY}, {.values = {1e5}, .bounds = {1}}, DType::f16), "");
}

TEST(Verify, ANormBoundCatchesSpreadErrorsAndSingleSpikes) {
  const Expected ones{.values = std::vector(10000, 1.0), .norm_bound = 1e-4};
  EXPECT_EQ(failure_of(std::vector(10000, 1.00005), ones), "");
  EXPECT_THAT(failure_of(std::vector(10000, 1.0002), ones), HasSubstr("norm"));
  std::vector<double> spiked = ones.values;
  spiked[77] = 1.005;
  EXPECT_THAT(failure_of(spiked, ones), HasSubstr("[77]"));
}

TEST(Verify, ElementsOutsideASampleMustStillBeWrittenAndFinite) {
  const Expected sample{.positions = {0}, .values = {1}};
  EXPECT_THAT(failure_of({1, INFINITY}, sample), HasSubstr("not finite"));
  Tensor output({"out", DType::f32, {2}});
  output.set(0, 1);
  EXPECT_THAT(verify(output, sample, false).failure, HasSubstr("[1] was not written"));
}

}  // namespace
}  // namespace bench
