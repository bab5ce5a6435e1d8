// Matches a call that the library refuses: EXPECT_THAT([] { ... }, refuses("head_size is 0")).
#pragma once

#include <gmock/gmock.h>

#include <stdexcept>
#include <string>

namespace bench::test {

inline auto refuses(const std::string& words) {
  return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(words));
}

}  // namespace bench::test
