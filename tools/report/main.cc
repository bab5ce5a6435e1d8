// kernels_report: compares, tabulates, merges and draws result files.
#include <CLI/CLI.hpp>

#include "benchmarks/harness/output.h"
#include "benchmarks/harness/text.h"
#include "tools/report/compare.h"
#include "tools/report/html.h"
#include "tools/report/merge.h"
#include "tools/report/table.h"

namespace report {
namespace {

struct Arguments {
  std::vector<std::string> files;
  std::string out;
  std::string format = "text";
  std::string threshold = "5";
  TableOptions table;
};

void add_choice(CLI::App& command, const std::string& flag, std::string& value,
                const std::string& help, const std::vector<std::string>& words) {
  command.add_option(flag, value, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case))
      ->capture_default_str();
}

void add_commands(CLI::App& app, Arguments& arguments) {
  const auto command = [&](const std::string& name, const std::string& help,
                           bool needs_out) -> CLI::App& {
    CLI::App& added = *app.add_subcommand(name, help);
    added
        .add_option("FILE", arguments.files,
                    name == "compare" ? "The old results, then the new" : "Result files")
        ->required();
    added
        .add_option("-o,--out", arguments.out,
                    needs_out ? "The file to write" : "A file in place of the standard output")
        ->required(needs_out);
    return added;
  };
  CLI::App& compare =
      command("compare", "Each row's new time over its old; exit 1 on a regression", false);
  compare.add_option("--threshold", arguments.threshold, "The change in percent that counts")
      ->capture_default_str();
  add_choice(compare, "--format", arguments.format, "Of the output", {"text", "markdown", "json"});

  CLI::App& table = command("table", "Cases down, back ends or dtypes across", false);
  add_choice(table, "--across", arguments.table.across, "The columns", {"backend", "dtype"});
  add_choice(table, "--value", arguments.table.value, "The cells",
             {"time", "speedup", "roofline", "flops", "bytes", "error"});
  add_choice(table, "--format", arguments.table.format, "Of the output",
             {"text", "markdown", "csv"});

  command("merge", "Add shards or a later run to a machine's file", true);
  command("html", "One page that works offline", true);
  app.require_subcommand(1);
}

int run(const std::string& command, Arguments arguments) {
  if (command == "compare" && arguments.files.size() != 2)
    bench::reject("compare takes two files, the old and the new");
  std::error_code absent;
  const bool replaces_input = std::ranges::any_of(arguments.files, [&](const std::string& path) {
    return std::filesystem::equivalent(path, arguments.out, absent);
  });
  if (replaces_input && command != "merge")
    bench::reject("-o {} would overwrite an input", bench::printable(arguments.out));
  // What the machine's file already holds stays.
  if (command == "merge" && !replaces_input && std::filesystem::is_regular_file(arguments.out) &&
      std::filesystem::file_size(arguments.out) > 0) {
    arguments.files.insert(arguments.files.begin(), arguments.out);
  }
  std::vector<ResultFile> files;
  files.reserve(arguments.files.size());
  for (const std::string& path : arguments.files) files.push_back(load(path));

  const auto emit = [&](const std::string& text) {
    arguments.out.empty() ? bench::print(text) : bench::OutputFile(arguments.out).write(text);
  };
  if (command == "compare") {
    const Comparison comparison =
        compare(files[0], files[1], bench::parse_percent("--threshold", arguments.threshold));
    emit(render(comparison, arguments.format));
    if (comparison.regressed()) return 1;
    if (comparison.pairs.empty()) bench::reject("the files have no timed row in common");
  } else if (command == "table") {
    emit(render(tabulate(files, arguments.table), arguments.table.format));
  } else {
    emit((command == "merge" ? merge : html_page)(std::move(files)));
  }
  return 0;
}

}  // namespace
}  // namespace report

int main(int argc, char** argv) try {
  CLI::App app("Reads the JSON of kernels_bench, or of any Google Benchmark program.");
  app.footer("Exit status: 0 all well, 1 a regression, 2 bad usage or input.");
  app.set_version_flag("--version", KERNELS_VERSION);
  report::Arguments arguments;
  report::add_commands(app, arguments);
  if (argc > 1 && argv[1][0] != '-' &&
      app.get_subcommands([&](CLI::App* command) { return command->check_name(argv[1]); })
          .empty()) {
    bench::reject_unknown("command", argv[1], {"compare", "table", "merge", "html"});
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return report::run(app.get_subcommands().front()->get_name(), arguments);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 2;
}
