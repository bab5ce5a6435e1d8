// Command lines, an argument a line.
#include "benchmarks/harness/options.h"
#include "tests/fuzz/fuzzer.h"

void bench::fuzz::parse(std::string_view input) {
  std::vector<std::string> words = {"kernels_bench"};
  for (const std::string_view line : split(input, '\n')) words.emplace_back(line);
  std::vector<char*> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  const std::optional<Options> options =
      parse_options(std::ssize(arguments), arguments.data(), true);
  if (!options) return;
  expect(options->settings.threads >= 1 && options->repetitions >= 1);
  expect(options->min_time >= 0 && options->warmup_time >= 0);
  expect(options->shard_index >= 0 && options->shard_index < options->shard_count);
  repeat_command(*options, "row");
}
