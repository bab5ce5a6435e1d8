// Tests that need a device, with any word from the validation layers as a failure.
#pragma once

#include <gmock/gmock.h>

#include <optional>

#include "kernels/vulkan/kernel.h"
#include "tests/support/command.h"

namespace kernels::vulkan {

class OnDevice : public testing::Test {
 protected:
  static Device open(DeviceOptions options = {}) {
    options.on_validation_message = [](std::string_view message) { ADD_FAILURE() << message; };
    return Device(std::move(options));
  }

  void SetUp() override {
    try {
      device_ = open();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  const Device& device() const { return *device_; }

  template <class T>
  Buffer uploaded(const std::vector<T>& values) const {
    Buffer buffer(device(), values.size() * sizeof(T));
    buffer.upload(std::as_bytes(std::span(values)));
    return buffer;
  }

  template <class T>
  static std::vector<T> downloaded(const Buffer& buffer) {
    std::vector<T> values(buffer.bytes() / sizeof(T));
    buffer.download(std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// Checks every candidate tuning of the cases, as `--tune --check` does.
  static void expect_tunings_correct(const std::string& spec) {
    const bench::test::Outcome outcome = bench::test::shell(
        "kernels_bench --check --tune --validate_device --backends=vulkan,vulkan_baseline --case=" +
        spec);
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    EXPECT_THAT(outcome.out, testing::HasSubstr("/vulkan@"));
    EXPECT_THAT(outcome.out, testing::HasSubstr(" 0 failed, 0 skipped"));
  }

 private:
  std::optional<Device> device_;
};

template <class Exception = Error>
auto fails_with(const std::string& cause) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(cause));
}

}  // namespace kernels::vulkan
