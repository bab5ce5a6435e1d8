#include "kernels/tuning/policy.h"

#include <gmock/gmock.h>

namespace kernels {
namespace {

TEST(Policy, SurvivesItsOwnText) {
  Policy policy;
  policy.set({"gpu", "score/a", 100}, {.workgroup = 64, .splits = 3});
  policy.set({"gpu", "score/b", 100}, {});
  EXPECT_EQ(Policy::parse(policy.text()).text(), policy.text());
  EXPECT_EQ(Policy::parse(policy.text()).find({"gpu", "score/a", 100}).text(),
            "workgroup=64,splits=3");
}

TEST(Policy, TakesTheNearestSizeWithinReachOnItsOwnDevice) {
  const Policy policy = Policy::parse(
      "kernels-policy 1\ngpu k 100 tile=1\ngpu k 1000 tile=9\ngpu k 1000 tile=2\ngpu2 k 300 "
      "tile=3\n");
  for (const auto& [size, tile] : {std::pair(24, 0), {25, 1}, {300, 1}, {330, 2}, {4001, 0}}) {
    EXPECT_EQ(policy.find({"gpu", "k", size}).tile, tile) << size;
  }
  EXPECT_EQ(policy.find({"gpu3", "k", 100}), Tuning());
  EXPECT_EQ(policy.find({"gpu", "j", 100}), Tuning());
}

TEST(Policy, ReadsFilesAsEditorsSaveThem) {
  const Policy policy = Policy::parse(
      "\xEF\xBB\xBF# mine\r\n\r\n Kernels-Policy\t1 \r\nGPU  K\t8  Tile = 4, splits=2 # fast\r\n");
  EXPECT_EQ(policy.find({"gpu", "k", 8}), (Tuning{.tile = 4, .splits = 2}));
}

TEST(Policy, ErrorsNameTheLineAndTheCause) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"", "it is empty"},
           {"{}", "p:1: a policy starts with"},
           {"kernels-policy 2", "this is version 2"},
           {"kernels-policy 1\ngpu k 8", "p:2: an entry is"},
           {"kernels-policy 1\ngpu k big tile=1", "size is 'big'"},
           {"kernels-policy 1\ngpu k 8 tile=-1", "tile is '-1'"},
           {"kernels-policy 1\ngpu k 8 tile=99999999999", "tile is '99999999999'"},
           {"kernels-policy 1\ngpu k 8 tile", "not a list of name=value"},
           {"kernels-policy 1\n\ngpu k 8 tiles=1", "p:3: tuning has no parameter 'tiles'"}}) {
    EXPECT_THAT([given = text] { Policy::parse(given, "p"); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(cause)));
  }
  EXPECT_THROW(Policy::load("/"), std::invalid_argument);
}

TEST(Policy, LinesMayEndInCarriageReturnsAlone) {
  EXPECT_EQ(Policy::parse("kernels-policy 1\r# a comment\rgpu sum 8 tile=4\r")
                .find({"gpu", "sum", 8})
                .tile,
            4);
}

}  // namespace
}  // namespace kernels
