#include "benchmarks/harness/roster.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

#include "benchmarks/harness/loader.h"
#include "benchmarks/harness/text.h"

namespace bench {
namespace {

namespace fs = std::filesystem;

fs::path module_directory() {
  const fs::path programs = fs::read_symlink("/proc/self/exe").parent_path();
  // Beside the programs in a build folder, and under lib/ once installed.
  return exists(programs / "modules") ? programs / "modules"
                                      : programs.parent_path() / "lib/kernels_bench/modules";
}

/// A module, or the `.missing` file that holds the reason why it was not built.
Candidate candidate_at(std::string name, const fs::path& path, const std::string& library = "") {
  return {std::move(name), [=](Settings settings) {
            std::string reason;
            if (path.extension() == ".missing" && std::getline(std::ifstream(path), reason))
              throw std::runtime_error(reason);
            settings.library = library;
            return load_module(path, settings);
          }};
}

struct Labelled {
  std::string label;
  std::string path;
};

/// Reads `[LABEL=]PATH`. The default label of `libblis.so.4` is `blis`.
Labelled read_labelled(std::string_view flag, const std::string& text) {
  const size_t equals = text.find('=');
  const bool has_label = equals < text.find('/');
  Labelled result{text.substr(0, equals), has_label ? text.substr(equals + 1) : text};
  if (!has_label) {
    const std::string file = fs::path(text).filename();
    result.label = file.substr(0, file.find('.')).substr(file.starts_with("lib") ? 3 : 0);
  }
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (result.label.empty() || !std::ranges::all_of(result.label, allowed)) {
    reject(
        "{}: '{}' can't name a back end; give LABEL=PATH, with a label of letters, digits, '_', "
        "'-' and '.'",
        flag, excerpt(result.label));
  }
  // A library's bare name is left to the dynamic loader's search.
  const bool searched =
      flag == "--cblas" && !result.path.empty() && result.path.find('/') == std::string::npos;
  if (fs::is_regular_file(result.path)) {
    result.path = fs::absolute(result.path);
  } else if (!searched) {
    reject("{}: there is no file '{}'", flag, printable(result.path));
  }
  return result;
}

std::vector<Candidate> all_candidates(const Options& options, std::vector<Candidate> peers) {
  std::vector<Candidate> candidates;
  std::error_code absent;
  for (const fs::path& path :
       std::set<fs::path>(fs::directory_iterator(module_directory(), absent), {})) {
    if (path.extension() == ".so" || path.extension() == ".missing")
      candidates.push_back(candidate_at(path.stem(), path));
  }
  const auto shipped = std::ssize(candidates);
  const auto add = [&](Candidate candidate, std::string_view how = "as LABEL=PATH") {
    for (const Candidate& other : candidates) {
      if (lowercase(other.name) == lowercase(candidate.name)) {
        reject("there is already a back end named '{}'; give the new one another, {}", other.name,
               how);
      }
    }
    candidates.push_back(std::move(candidate));
  };
  for (Candidate& peer : peers) add(std::move(peer), "as `name` in its manifest");
  for (const std::string& text : options.modules) {
    const auto [label, path] = read_labelled("--module", text);
    add(candidate_at(label, path));
  }
  for (const std::string& text : options.cblas) {
    const auto [label, path] = read_labelled("--cblas", text);
    add(candidate_at(label, module_directory() / "generic" / "cblas.so", path));
  }
  // The user's load first: MKL makes its symbols global, and they would replace those of a BLAS or
  // an FFTW that a later module links.
  std::rotate(candidates.begin(), candidates.begin() + shipped, candidates.end());
  return candidates;
}

}  // namespace

std::vector<Candidate> select_backends(Options& options, std::vector<Instance>& cases,
                                       std::vector<Candidate> peers) {
  std::vector<Candidate> candidates = all_candidates(options, std::move(peers));
  const auto respell = [&](std::string& name) {
    std::vector<std::string> valid;
    for (const Candidate& candidate : candidates) {
      if (lowercase(candidate.name) == lowercase(trim(name))) return void(name = candidate.name);
      valid.push_back(candidate.name);
    }
    reject_unknown("back end", name, valid);
  };
  std::ranges::for_each(options.backends, respell);
  for (Instance& instance : cases) std::ranges::for_each(instance.only_backends, respell);
  if (!options.baseline.empty()) respell(options.baseline);

  std::erase_if(candidates, [&](const Candidate& candidate) {
    return !options.backends.empty() && candidate.name != options.baseline &&
           std::ranges::count(options.backends, candidate.name) == 0;
  });
  return candidates;
}

void configure_runtimes(int threads) {
  for (const char* name :
       {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "MKL_NUM_THREADS",
        "BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "LP_NUM_THREADS"}) {
    setenv(name, std::to_string(threads).c_str(), 1);
  }
  for (const char* name :
       {"OMP_THREAD_LIMIT", "OMP_DYNAMIC", "OMP_WAIT_POLICY", "MKL_DOMAIN_NUM_THREADS",
        "BLIS_JC_NT", "BLIS_PC_NT", "BLIS_IC_NT", "BLIS_JR_NT", "BLIS_IR_NT"}) {
    unsetenv(name);
  }
  // Idle threads spin for about 1 ms, not 200: long enough between calls, short between turns.
  setenv("KMP_BLOCKTIME", "1", 1);
  setenv("OPENBLAS_THREAD_TIMEOUT", "20", 1);
}

}  // namespace bench
