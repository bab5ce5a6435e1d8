#include "benchmarks/harness/options.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <format>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/probes.h"
#include "benchmarks/harness/spec.h"
#include "benchmarks/harness/text.h"

namespace bench {
namespace {

constexpr int kMostThreads = 4096;
constexpr int kMostRepetitions = 10'000;

/// Flags whose text needs more than CLI11's conversions.
struct RawFlags {
  std::string seed = "1";
  std::string shard = "1/1";
  std::string min_time;
  std::optional<std::string> fail_slower;
  std::string color = "auto";
  std::vector<std::string> context;
  bool cap_peers = false;
  bool dry_run = false;
  bool no_effect = false;
};

template <class Number>
bool read_number(std::string_view text, Number& number) {
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && stop == text.data() + text.size();
}

CLI::IsMember one_of(const std::vector<std::string>& words) {
  return CLI::IsMember(words, CLI::ignore_case);
}

CLI::Option* add_repeatable(CLI::App& app, const std::string& name,
                            std::vector<std::string>& values, const std::string& type,
                            const std::string& help) {
  return app.add_option(name, values, help)->type_name(type)->allow_extra_args(false)->take_all();
}

void add_selection_flags(CLI::App& app, Options& options, RawFlags& raw) {
  app.option_defaults()->group("Cases and rows");
  app.add_option("--suite", options.suite, "A shipped list of cases")
      ->transform(one_of({"quick", "default", "large"}));
  add_repeatable(app, "--case", options.cases, "SPEC",
                 "A case or sweep, as matmul/m:64,128/n:64..1024/k:64");
  add_repeatable(app, "--cases", options.case_files, "FILE", "A file with one case a line");
  app.add_option("--random_cases", options.random_cases, "This many random cases of each operation")
      ->check(CLI::Range(1, static_cast<int>(kMostCases)));
  app.add_option("--seed", raw.seed, "Fixes random cases and all inputs (1)")->type_name("UINT");
  add_repeatable(app, "--ops", options.ops, "A,B", "Only these operations or families")
      ->delimiter(',');
  add_repeatable(app, "--backends", options.backends, "A,B", "Only these back ends")
      ->delimiter(',');
  app.add_option("--exclude", options.exclude, "Leave out the rows that match")->type_name("REGEX");
  app.add_option("--shard", raw.shard, "Part I of N of the cases, counting from 1")
      ->type_name("I/N");
  add_repeatable(app, "--module", options.modules, "[LABEL=]PATH", "Load another back end");
  add_repeatable(app, "--cblas", options.cblas, "[LABEL=]PATH", "A CBLAS library as a matmul peer");
  app.add_flag("--list_backends", options.list_backends, "What is here, and why the rest is not");
  app.add_flag("--list_workloads", options.list_workloads, "Operations, keys and defaults");
}

void add_measurement_flags(CLI::App& app, Options& options, RawFlags& raw) {
  Settings& settings = options.settings;
  app.option_defaults()->group("Measurement");
  auto* baseline = app.add_option("--baseline", options.baseline,
                                  "Speed-ups against this back end, not the fastest peer");
  app.add_option("--fail_slower", raw.fail_slower,
                 "Exit 1 if a row is clearly this much slower than the baseline")
      ->type_name("PERCENT")
      ->needs(baseline);
  app.add_option("--threads", settings.threads,
                 "For every back end (the cores this process may use)")
      ->check(CLI::Range(1, kMostThreads));
  auto* isa = app.add_option("--isa", settings.isa, "Cap native's instruction set");
  app.add_flag("--cap_peers", raw.cap_peers, "Cap the peers that allow it at --isa too")
      ->needs(isa);
  app.add_flag("--check", settings.check_only, "Verify only");
  app.add_flag("--cold", settings.cold, "Rotate through more buffers than the last cache holds");
  app.add_option("--input_dir", options.input_dir, "Take inputs from DIR/<tensor>.npy")
      ->check(CLI::ExistingDirectory);
  app.add_option("--dump_dir", options.dump_dir, "Write one case's inputs and outputs as .npy")
      ->type_name("DIR");
  app.add_option("--name", options.machine, "The machine's name in the results");
}

void add_device_flags(CLI::App& app, Options& options) {
  Settings& settings = options.settings;
  app.option_defaults()->group("Devices");
  app.add_option("--device", settings.device, "The GPU: its index, or part of its name")
      ->type_name("INDEX|SUBSTRING");
  app.add_flag("--allow_software_vulkan", settings.allow_software_device,
               "Time a device that is emulated on the CPU");
  app.add_flag("--validate_device", settings.validate_device,
               "Turn on the validation layers; any message fails the row");
  app.add_option("--shader_dir", settings.shader_dir, "Take shaders from DIR/<shader>.spv")
      ->check(CLI::ExistingDirectory);
  app.add_flag("--tune", options.tune, "Sweep launch parameters, and add the best to the policy");
  app.add_option("--policy", settings.policy, "Tuned launch parameters (--tune: kernels.policy)")
      ->type_name("FILE");
}

void add_google_benchmark_flags(CLI::App& app, Options& options, RawFlags& raw) {
  app.option_defaults()->group("Google Benchmark");
  const std::vector<std::string> formats = {"console", "json", "csv"};
  app.add_option("--benchmark_filter", options.filter,
                 "Only the rows that match; -REGEX for the others")
      ->type_name("REGEX");
  app.add_flag("--benchmark_list_tests", options.list_tests, "Print the rows' names");
  app.add_option("--benchmark_format", options.format, "Of the standard output")
      ->transform(one_of(formats));
  app.add_option("--benchmark_out", options.out, "Also write the results here")->type_name("FILE");
  app.add_option("--benchmark_out_format", options.out_format, "Of that file (json)")
      ->transform(one_of(formats));
  app.add_option("--benchmark_min_time", raw.min_time,
                 "A row's total: seconds (0.1s) or iterations (100x)");
  app.add_option("--benchmark_min_warmup_time", options.warmup_time,
                 "Seconds to run each row first")
      ->check(CLI::Range(0, 3600));
  app.add_option("--benchmark_repetitions", options.repetitions,
                 "Repeat each row, and add aggregates")
      ->check(CLI::Range(1, kMostRepetitions));
  app.add_flag("--benchmark_report_aggregates_only", options.report_aggregates_only,
               "Leave the repetitions out");
  app.add_flag("--benchmark_display_aggregates_only", options.display_aggregates_only,
               "The same, but for the standard output alone");
  app.add_option("--benchmark_time_unit", options.time_unit, "Of every time")
      ->transform(one_of({"ns", "us", "ms", "s"}));
  app.add_option("--benchmark_color", raw.color, "Colour on the console")
      ->transform(one_of({"auto", "true", "false", "yes", "no", "1", "0"}));
  add_repeatable(app, "--benchmark_context", raw.context, "KEY=VALUE",
                 "Add to the results' context")
      ->delimiter(',');
  app.add_flag("--benchmark_dry_run", raw.dry_run, "One iteration of each row");
  app.add_flag("--benchmark_enable_random_interleaving", raw.no_effect,
               "No effect: rows always take turns");
  app.add_flag("--benchmark_counters_tabular", raw.no_effect,
               "No effect: the console is always a table");
  for (CLI::Option* option : app.get_options()) {
    std::string variable = option->get_single_name();
    if (!variable.starts_with("benchmark_")) continue;
    for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
    option->envname(variable);
  }
}

void read_min_time(std::string_view text, Options& options) {
  const bool counted = text.ends_with('x');
  const std::string_view number =
      text.substr(0, text.size() - (counted || text.ends_with('s') ? 1 : 0));
  const bool valid =
      counted ? read_number(number, options.fixed_iterations) && options.fixed_iterations > 0
              : read_number(number, options.min_time) && options.min_time >= 0 &&
                    options.min_time <= 86400;
  if (!valid)
    reject("--benchmark_min_time: '{}' is neither seconds up to a day (0.5s) nor iterations (100x)",
           excerpt(text));
}

void interpret(const RawFlags& raw, Options& options) {
  if (!read_number(raw.seed, options.seed))
    reject("--seed: '{}' is not a whole number from 0 to 2^64 - 1", excerpt(raw.seed));
  const std::vector<std::string_view> shard = split(raw.shard, '/');
  if (shard.size() != 2 || !read_number(shard[0], options.shard_index) ||
      !read_number(shard[1], options.shard_count) || options.shard_index < 1 ||
      options.shard_index > options.shard_count) {
    reject("--shard: '{}' is not I/N with I from 1 to N", excerpt(raw.shard));
  }
  --options.shard_index;
  if (!raw.min_time.empty()) read_min_time(raw.min_time, options);
  if (raw.fail_slower) options.fail_slower = parse_percent("--fail_slower", *raw.fail_slower);
  if (raw.fail_slower && (options.settings.check_only || options.repetitions > 1 ||
                          options.fixed_iterations > 0 || raw.dry_run)) {
    reject(
        "--fail_slower chooses how long to time, so it goes with neither --check, repetitions nor "
        "a count of iterations");
  }
  if (raw.dry_run) options.fixed_iterations = options.repetitions = 1;
  for (const std::string& entry : raw.context) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos)
      reject("--benchmark_context: '{}' is not KEY=VALUE", excerpt(entry));
    options.context[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  options.color = raw.color == "auto"
                      ? isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr
                      : raw.color == "true" || raw.color == "yes" || raw.color == "1";
  if (!options.settings.isa.empty()) options.settings.isa = canonical_isa(options.settings.isa);
  if (raw.cap_peers) options.settings.peer_isa = options.settings.isa;
}

void reject_extras(const CLI::App& app) {
  if (app.remaining().empty()) return;
  const std::string extra = app.remaining().front();
  if (!extra.starts_with('-'))
    reject("unexpected argument '{}'; a case goes after --case=", excerpt(extra));
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options())
    names.push_back("--" + option->get_single_name());
  reject_unknown("flag", extra.substr(0, extra.find('=')), names);
}

}  // namespace

std::optional<Options> parse_options(int argc, char** argv, bool takes_peers) {
  Options options;
  options.executable = argv[0];
  options.settings.threads = usable_cores();
  options.machine = host_name();
  RawFlags raw;

  CLI::App app(
      "Checks kernels on every back end of this machine, then times them against each other.",
      std::filesystem::path(argv[0]).filename());
  app.footer("Exit status: 0 all well, 1 a wrong result or a failed row, 2 bad usage or input.");
  app.set_version_flag("--version", KERNELS_VERSION);
  app.allow_extras();
  app.option_defaults()->take_last();
  app.get_formatter()->column_width(44);
  add_selection_flags(app, options, raw);
  if (takes_peers)
    add_repeatable(app, "--peer", options.peers, "FILE", "Add the subprocess of a TOML manifest");
  add_measurement_flags(app, options, raw);
  add_device_flags(app, options);
  add_google_benchmark_flags(app, options, raw);

  // CLI11 would give `--flag=` the next argument as its value.
  std::vector<std::string> arguments;
  for (int index = argc - 1; index > 0; --index) {
    const std::string argument = argv[index];
    const bool valueless = argument.starts_with("--") && argument.find('=') == argument.size() - 1;
    if (valueless) arguments.emplace_back();
    arguments.push_back(valueless ? argument.substr(0, argument.size() - 1) : argument);
  }
  try {
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    reject("{}", printable(error.what()));
  }
  reject_extras(app);
  interpret(raw, options);
  return options;
}

std::string repeat_command(const Options& options, const std::string& row) {
  std::vector<std::string> words = {options.executable, "--check", "--case=" + row,
                                    std::format("--seed={}", options.seed),
                                    std::format("--threads={}", options.settings.threads)};
  if (!options.settings.isa.empty()) words.push_back("--isa=" + options.settings.isa);
  if (!options.settings.peer_isa.empty()) words.emplace_back("--cap_peers");
  if (!options.input_dir.empty()) words.push_back("--input_dir=" + options.input_dir);
  const Settings& settings = options.settings;
  if (!settings.device.empty()) words.push_back("--device=" + settings.device);
  if (settings.validate_device) words.emplace_back("--validate_device");
  if (!settings.shader_dir.empty()) words.push_back("--shader_dir=" + settings.shader_dir);
  if (!settings.policy.empty()) words.push_back("--policy=" + settings.policy);
  for (const std::string& module : options.modules) words.push_back("--module=" + module);
  for (const std::string& library : options.cblas) words.push_back("--cblas=" + library);
  for (const std::string& peer : options.peers) words.push_back("--peer=" + peer);
  for (std::string& word : words) word = shell_word(word);
  return join(words, " ");
}

}  // namespace bench
