// The page, as headless Chromium leaves it.
#include <unistd.h>

#include "tests/report/files.h"

namespace bench::test {
namespace {

class Page : public ResultFiles {
 protected:
  void SetUp() override {
    if (shell("command -v chromium").status == 0) return;
    ASSERT_EQ(std::getenv("CI"), nullptr) << "CI needs chromium";
    GTEST_SKIP() << "no chromium";
  }

  /// What the page shows, without its scripts and data. A script error fails the test.
  std::string shown(const std::string& files, const std::string& choices = "") const {
    report("html -o " + (scratch_ / "page.html") + " " + files);
    const Outcome outcome = shell(
        std::string("chromium --headless --disable-gpu --disable-quic --no-first-run "
                    "--disable-background-networking "
                    "--disable-component-update --disable-sync --enable-logging=stderr ") +
        (geteuid() == 0 ? "--no-sandbox" : "") + " --user-data-dir=" + (scratch_ / "profile") +
        " --dump-dom 'file://" + (scratch_ / "page.html") + "#" + choices + "'");
    EXPECT_THAT(outcome.err, Not(HasSubstr(":CONSOLE")));
    return outcome.out.substr(0, outcome.out.find("</main>"));
  }

  static std::vector<json> race(int cases, double lead) {
    std::vector<json> rows;
    for (int size = 1; size <= cases; ++size) {
      for (const double speedup : {lead, 1.0}) {
        rows.push_back(ours("mul/n:" + std::to_string(size), speedup == 1 ? "peer" : "native",
                            100 * size / speedup,
                            {{"baseline", "peer"},
                             {"speedup", speedup},
                             {"speedup_low", speedup * 0.99},
                             {"speedup_high", speedup * 1.01},
                             {"flops_per_second", 1e9 * speedup},
                             {"bytes_per_second", 1e9 / size},
                             {"relative_error", 1e-7}}));
      }
    }
    return rows;
  }
};

TEST_F(Page, ShowsEverySectionWhenTheDataAllows) {
  const json limits = {{"cpu",
                        {{"peak_flops_per_second", {{"f32", 5e9}}},
                         {"memory_levels", {{{"name", "L1"}, {"read", 2e9}}}}}}};
  const auto context = [&](const char* machine, const char* date, const char* commit) {
    return json{{"machine", machine},
                {"date", date},
                {"commit", commit},
                {"devices", limits},
                {"backends", {{"native", {{"ours", true}}}}}};
  };
  const std::string page =
      shown(file("new", race(4, 3), context("box", "2027-01-03 00:00:00", "bbbbbbb"),
                 {{"skipped", {{{"name", "odd"}, {"reason", "no f64"}}}}}) +
            " " + file("old", race(4, 2), context("box", "2027-01-02 00:00:00", "aaaaaaa")) + " " +
            file("other", race(4, 5), context("crate", "2027-01-01 00:00:00", "aaaaaaa")));
  EXPECT_THAT(page, Not(HasSubstr("hidden=")));
  for (const char* text :
       {"native 3.00×", "fastest in 4 of 4 cases", "▲ 3.00× peer", "mul/n:*",
        "mul at bbbbbbb 2027-01-03 00:00:00: 1.50×", "★ 20 ns native", "no f64", "FLOPs a byte"}) {
    EXPECT_THAT(page, HasSubstr(text));
  }
  EXPECT_THAT(page, Not(HasSubstr("NaN")));
}

TEST_F(Page, NamesStayText) {
  const std::string attack = "</script><img src=x onerror=console.log(1)><!--<script>{{{data}}}";
  const std::string page = shown(file("run",
                                      {ours(attack, attack, 1), ours(attack, "peer", 2),
                                       timed("odd", 3, {{"case", 5}, {"speedup", "x"}})},
                                      {{"machine", attack}, {attack, attack}, {"backends", 3}}));
  EXPECT_THAT(page, HasSubstr("&lt;/script&gt;&lt;img"));
  EXPECT_THAT(page, Not(testing::ContainsRegex(">[^\"]*<img")));
  EXPECT_THAT(page, HasSubstr("1–3 of 3"));
}

TEST_F(Page, SearchesAndSortsTwentyThousandRowsAndShowsOnePageOfThem) {
  const std::string page = shown(file("run", race(10'000, 2)), "search=N:99+peer&sort=-Time");
  EXPECT_THAT(page, HasSubstr("1–50 of 111"));
  EXPECT_LT(page.find("mul/n:9999/peer</td>"), page.find("mul/n:9998/peer</td>"));
  EXPECT_THAT(page, Not(HasSubstr("mul/n:99/peer</td>")));
}

}  // namespace
}  // namespace bench::test
