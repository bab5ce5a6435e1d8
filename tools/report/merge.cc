#include "tools/report/merge.h"

#include <format>
#include <unordered_map>

#include "benchmarks/harness/documents.h"
#include "benchmarks/harness/text.h"
#include "tools/report/json_text.h"

namespace report {
namespace {

void require_one_machine(const std::vector<ResultFile>& files) {
  const auto describe = [](const ResultFile& file) {
    const Json& context = file.context();
    // Ours name the CPU; in other programs' files only the count of them can tell machines apart.
    const std::string cpu =
        context.contains("cpu") ? text_of(context, "cpu") : text_of(context, "num_cpus") + " CPUs";
    return std::format(
        "'{}' ({})", text_of(context, context.contains("machine") ? "machine" : "host_name"), cpu);
  };
  for (const ResultFile& file : files) {
    if (describe(file) == describe(files.front())) continue;
    bench::reject(
        "{}", bench::printable(std::format("{} is from machine {} and {} from {}; keep a file for "
                                           "each, or give like machines one --name",
                                           files.front().path, describe(files.front()), file.path,
                                           describe(file))));
  }
}

/// The newest context, with what only older ones know of back ends and devices.
Json merged_head(const std::vector<ResultFile>& files) {
  Json head = Json::object();
  Json context = Json::object();
  Json runs = Json::array();
  for (const ResultFile& file : files) {
    head.update(file.document);
    const Json own_runs = file.context().value("merged_runs", Json::array({file.context()}));
    for (const Json& run : own_runs) {
      if (std::find(runs.begin(), runs.end(), run) == runs.end()) runs.push_back(run);
    }
    for (const auto& [key, value] : file.context().items()) {
      if (!value.is_object() || !context[key].is_object()) context[key] = value;
      for (auto entry = value.begin(); value.is_object() && entry != value.end(); ++entry) {
        if (text_of(*entry, "available") != "false" || !context[key].contains(entry.key()))
          context[key][entry.key()] = *entry;
      }
    }
  }
  context["merged_runs"] = runs;
  head["context"] = context;
  return head;
}

}  // namespace

std::string merge(std::vector<ResultFile> files) {
  require_one_machine(files);
  std::ranges::stable_sort(files, {}, &ResultFile::moment);

  const auto moment = [](const Record* record) {
    return moment_of(text_of(record->fields(), "date"));
  };
  std::vector<Record*> kept;
  std::unordered_map<std::string, size_t> places;
  for (ResultFile& file : files) {
    for (Record& record : file.records) {
      for (Json& entry : record.entries) {
        for (const char* key : {"date", "commit"}) {
          if (file.context().contains(key) && !file.context().contains("merged_runs") &&
              !entry.contains(key))
            entry[key] = file.context()[key];
        }
      }
      // A row that was only checked, or was cut short, says nothing about an earlier time.
      const bool cut_short = record.status == Status::failed && record.reason == "interrupted";
      const auto [place, is_new] = places.emplace(
          record.identity + (record.status == Status::checked ? " checked" : ""), kept.size());
      if (is_new) kept.push_back(&record);
      Record*& current = kept[place->second];
      if (!cut_short && (moment(&record) >= moment(current) || current->reason == "interrupted"))
        current = &record;
    }
  }

  bench::EntryLists lists;
  for (const Record* record : kept) {
    const size_t list =
        std::ranges::find(bench::kStatusLists, record->list) - bench::kStatusLists.begin();
    for (const Json& entry : record->entries) lists[list].push_back(dump(entry));
  }
  return bench::with_lists(dump(merged_head(files), 2), lists);
}

}  // namespace report
