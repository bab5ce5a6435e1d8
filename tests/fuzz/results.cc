// Result files, through each command of kernels_report.
#include "tests/fuzz/fuzzer.h"
#include "tools/report/compare.h"
#include "tools/report/html.h"
#include "tools/report/merge.h"
#include "tools/report/table.h"

void bench::fuzz::parse(std::string_view input) {
  const report::ResultFile file = report::load(file_with(input));
  report::ResultFile reversed = file;
  std::ranges::reverse(reversed.records);
  for (const char* format : {"text", "json"}) render(report::compare(file, reversed, 5), format);
  for (const char* value : {"time", "speedup", "roofline", "flops", "error"})
    report::render(report::tabulate({file}, {.across = input.size() % 2 == 0 ? "dtype" : "backend",
                                             .value = value}),
                   "text");
  report::html_page({file, reversed});
  expect(report::Json::accept(report::merge({file, reversed})));
}
