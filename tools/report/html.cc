#include "tools/report/html.h"

#include <format>
#include <kainjow/mustache.hpp>
#include <set>

#include "benchmarks/harness/text.h"
#include "tools/report/json_text.h"

namespace report {
namespace {

namespace mustache = kainjow::mustache;

/// The files of page/, by their names without the ending.
const std::map<std::string, std::string> kPageFiles = {
#include "generated/report_page.inc"
};

/// A row is an array of its name, status, time in seconds, reason, and then these fields.
constexpr std::array kFields = {
    "case",        "family",        "backend",           "device",
    "num_threads", "cold",          "isa_cap",           "kernel",
    "verified",    "baseline",      "baseline_handicap", "speedup",
    "speedup_low", "speedup_high",  "flops_per_second",  "bytes_per_second",
    "roofline",    "relative_error"};

Json data_of(const std::vector<ResultFile>& files) {
  Json runs = Json::array();
  for (const ResultFile& file : files) {
    Json rows = Json::array();
    for (const Record& record : file.records) {
      if (record.status == Status::timed && !record.has_time()) continue;
      Json& row = rows.emplace_back(
          Json::array({record.name, bench::kStatusNames[static_cast<size_t>(record.status)],
                       record.time, record.reason}));
      for (const char* field : kFields) {
        const Json value = record.fields().value(field, Json());
        row.push_back(value.is_structured() ? Json() : value);
      }
    }
    const Json& context = file.context();
    runs.push_back({{"machine", file.machine()},
                    {"date", text_of(context, "date")},
                    {"commit", text_of(context, "commit")},
                    {"backends", context.value("backends", Json())},
                    {"devices", context.value("devices", Json())},
                    {"rows", std::move(rows)}});
  }
  return {{"fields", kFields}, {"runs", std::move(runs)}};
}

/// Inside a script element only `<` can end the text early.
std::string script_safe(const std::string& json) {
  std::string safe;
  for (const char letter : json) letter == '<' ? safe += "\\u003c" : safe += letter;
  return safe;
}

/// A line for each value, but one line for an object or array of plain values.
void add_facts(mustache::data& facts, const std::string& name, const Json& value) {
  const bool flat =
      std::ranges::none_of(value, [](const Json& inner) { return inner.is_structured(); });
  std::vector<std::string> parts;
  for (const auto& [key, inner] : value.items()) {
    const std::string text = inner.is_string()         ? inner.get<std::string>()
                             : inner.is_number_float() ? std::format("{:.4g}", inner.get<double>())
                                                       : dump(inner);
    if (flat && !name.empty()) {
      parts.push_back(value.is_object() ? std::format("{}: {}", key, text) : text);
    } else if (key != "merged_runs") {
      add_facts(facts, name.empty() ? key : std::format("{} {}", name, key), inner);
    }
  }
  if (!parts.empty())
    facts.push_back(mustache::object{{"name", name}, {"value", bench::join(parts, ", ")}});
}

}  // namespace

std::string html_page(std::vector<ResultFile> files) {
  std::ranges::stable_sort(files, {}, &ResultFile::moment);
  std::set<std::string> machines;
  mustache::data runs = mustache::list();
  for (const ResultFile& file : files) {
    machines.insert(file.machine());
    mustache::data facts = mustache::list();
    add_facts(facts, "", file.context());
    runs.push_back(mustache::object{
        {"machine", file.machine()}, {"date", text_of(file.context(), "date")}, {"facts", facts}});
  }
  mustache::data values =
      mustache::object{{"title", bench::join({machines.begin(), machines.end()}, ", ")},
                       {"runs", runs},
                       {"data", script_safe(dump(data_of(files)))}};
  for (const auto& [name, text] : kPageFiles) values.set(name, text);
  return mustache::mustache(kPageFiles.at("page")).render(values);
}

}  // namespace report
