#include "benchmarks/harness/text.h"
#include "tools/report/compare.h"
#include "tools/report/grid.h"
#include "tools/report/json_text.h"

#include <format>

namespace report {
namespace {

struct NoteList {
  const char* key;
  const char* title;
  std::vector<Comparison::Note> Comparison::* notes;
};

constexpr std::array<NoteList, 4> kNoteLists = {
    {{"missing", "Missing", &Comparison::missing},
     {"new", "New", &Comparison::added},
     {"failed", "Now failing", &Comparison::failed},
     {"still_failing", "Failing in both", &Comparison::still_failing}}};

std::string as_json(const Comparison& comparison) {
  Json document = {{"threshold_percent", comparison.threshold},
                   {"regressed", comparison.regressed()},
                   {"geometric_mean", comparison.geometric_mean()},
                   {"differences", comparison.differences}};
  Json& rows = document["rows"] = Json::array();
  for (const Comparison::Pair& pair : comparison.pairs) {
    rows.push_back({{"name", pair.name},
                    {"old_seconds", pair.old_time},
                    {"new_seconds", pair.new_time},
                    {"ratio", pair.ratio.middle},
                    {"ratio_low", pair.ratio.low},
                    {"ratio_high", pair.ratio.high},
                    {"verdict", pair.verdict}});
  }
  for (const NoteList& list : kNoteLists) {
    Json& notes = document[list.key] = Json::array();
    for (const auto& [name, reason] : comparison.*list.notes)
      notes.push_back({{"name", name}, {"reason", reason}});
  }
  return dump(document, 2) + "\n";
}

std::string table_of(const Comparison& comparison, const std::string& format,
                     const std::function<bool(const Comparison::Pair&)>& wanted) {
  Grid grid = {{"Row", "Old", "New", "New/old", "95% interval", "Verdict"}};
  for (const Comparison::Pair& pair : comparison.pairs) {
    if (!wanted(pair)) continue;
    grid.push_back({pair.name, bench::time_text(pair.old_time), bench::time_text(pair.new_time),
                    std::format("{:.3f}", pair.ratio.middle),
                    std::format("{:.3f} to {:.3f}", pair.ratio.low, pair.ratio.high),
                    pair.verdict});
  }
  return grid.size() > 1 ? render(grid, format) + "\n" : "";
}

}  // namespace

std::string render(const Comparison& comparison, const std::string& format) {
  if (format == "json") return as_json(comparison);
  const bool markdown = format == "markdown";
  const auto section = [&](const std::string& title, const std::vector<std::string>& items) {
    std::string text = items.empty() ? "" : title + (markdown ? ":\n\n" : ":\n");
    for (const std::string& item : items)
      text += (markdown ? "- " : "  ") + escaped(item, format) +
              (&item == &items.back() ? "\n\n" : "\n");
    return text;
  };
  std::string notes;
  for (const NoteList& list : kNoteLists) {
    std::vector<std::string> items;
    for (const auto& [name, reason] : comparison.*list.notes)
      items.push_back(reason.empty() ? name : std::format("{}: {}", name, reason));
    notes += section(list.title, items);
  }
  const std::string differences = section("The runs differ in", comparison.differences);
  const std::string summary = std::format(
      "{} slower, {} faster, {} same, {} inconclusive at {}%; {} now failing. Geometric mean of "
      "new/old time over {} pairs: {:.3f}\n",
      comparison.count("slower"), comparison.count("faster"), comparison.count("same"),
      comparison.count("inconclusive"), comparison.threshold, comparison.failed.size(),
      comparison.pairs.size(), comparison.geometric_mean());
  if (!markdown)
    return differences + table_of(comparison, format, [](const auto& /*pair*/) { return true; }) +
           notes + summary;

  // In a pull request the verdict comes first, and what didn't change is folded away.
  const std::string unchanged =
      table_of(comparison, format, [](const auto& pair) { return pair.verdict == "same"; });
  return (comparison.regressed() ? "**Regression.** " : "**No regression.** ") + summary + "\n" +
         differences +
         table_of(comparison, format, [](const auto& pair) { return pair.verdict != "same"; }) +
         notes +
         (unchanged.empty()
              ? ""
              : "<details><summary>Unchanged rows</summary>\n\n" + unchanged + "</details>\n");
}

}  // namespace report
