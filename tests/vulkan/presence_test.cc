// Every other test of Vulkan skips where there is none, which must not pass unnoticed in CI.
#include <gtest/gtest.h>

#include <cstdlib>

#include "benchmarks/harness/loader.h"
#include "tests/support/cases.h"

namespace bench::test {
namespace {

TEST(Presence, CiHasADeviceAndTheValidationLayers) {
  try {
    const auto backend = load_module(build_dir() / "modules" / "vulkan.so",
                                     {.check_only = true, .validate_device = true});
    EXPECT_NE(backend->identity().device, "cpu");
  } catch (const std::exception& error) {
    if (std::getenv("CI") != nullptr) FAIL() << error.what();
    GTEST_SKIP() << error.what();
  }
}

}  // namespace
}  // namespace bench::test
