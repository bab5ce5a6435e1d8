// Makes result files, and runs kernels_report on them.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/cases.h"
#include "tests/support/command.h"

namespace bench::test {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

inline json timed(const std::string& name, double time, const json& more = json::object()) {
  json entry = {{"name", name},
                {"run_name", name},
                {"run_type", "iteration"},
                {"real_time", time},
                {"time_unit", "ns"}};
  entry.update(more);
  return entry;
}

/// One of our rows, with rounds that differ by 1%.
inline json ours(const std::string& spec, const std::string& backend, double time,
                 const json& more = json::object()) {
  json entry = timed(spec + "/" + backend, time,
                     {{"case", spec},
                      {"backend", backend},
                      {"family", spec.substr(0, spec.find('/'))},
                      {"device", "cpu"},
                      {"num_threads", 1},
                      {"cold", false},
                      {"verified", true}});
  for (int round = -4; round <= 4; ++round) entry["samples"].push_back(time * (1 + round / 400.0));
  entry.update(more);
  return entry;
}

class ResultFiles : public testing::Test {
 protected:
  std::string file(const std::string& name, const std::vector<json>& rows,
                   const json& context = json::object(), const json& more = json::object()) const {
    json document = {{"context", context}, {"benchmarks", rows}};
    document.update(more);
    return scratch_.write(name + ".json", document.dump(1));
  }

  static std::string report(const std::string& arguments, int status = 0) {
    const Outcome outcome = shell("kernels_report " + arguments);
    EXPECT_EQ(outcome.status, status) << arguments << "\n" << outcome.err;
    return outcome.out;
  }

  static json compare(const std::string& before, const std::string& after, int status = 0,
                      const std::string& flags = "") {
    return json::parse(
        report("compare --format=json " + flags + " " + before + " " + after, status));
  }

  Scratch scratch_;
};

}  // namespace bench::test
