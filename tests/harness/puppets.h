// Runs kernels_bench on copies of the puppet module.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/cases.h"
#include "tests/support/command.h"

namespace bench::test {

using nlohmann::json;
using testing::HasSubstr;

inline const std::string kSmallCase = "matmul/m:4/n:5/k:6";

class Puppets : public testing::Test {
 protected:
  /// A command that runs these puppets alone; a role that the puppet doesn't know is honest.
  std::string command(const std::vector<std::string>& roles, const std::string& flags) const {
    std::string text = "kernels_bench --threads=1 --benchmark_min_time=0.002";
    for (const std::string& role : roles) {
      const std::string path = scratch_ / (role + ".so");
      if (!std::filesystem::exists(path))
        std::filesystem::copy_file(build_dir() / "tests/harness/puppet.so", path);
      text.append(" --module=").append(path).append(" --backends=").append(role);
    }
    return text + (flags.find("--case") == std::string::npos ? " --case=" + kSmallCase : "") + " " +
           flags;
  }

  /// Parses the JSON strictly, and expects this exit status.
  json run(const std::vector<std::string>& roles, const std::string& flags, int status = 0) {
    last_ = shell(command(roles, "--benchmark_format=json " + flags));
    EXPECT_EQ(last_.status, status) << last_.err;
    return json::parse(last_.out);
  }

  Scratch scratch_;
  Outcome last_;
};

inline std::vector<std::string> names_in(const json& rows) {
  std::vector<std::string> names;
  for (const json& row : rows) names.push_back(row.at("name"));
  return names;
}

}  // namespace bench::test
