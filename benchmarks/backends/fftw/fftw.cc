#include "benchmarks/backends/fftw/fftw.h"

#include <dlfcn.h>
#include <fftw3.h>
#include <omp.h>
#include <unistd.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include "benchmarks/api/cache.h"

namespace bench {
namespace {

/// FFTW's functions for one precision.
template <class T>
struct Api;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a prefix.
#define KERNELS_FFTW_API(T, prefix)                                    \
  template <>                                                          \
  struct Api<T> {                                                      \
    using Complex = prefix##_complex;                                  \
    static constexpr const char* kSuffix = "." #prefix;                \
    static constexpr auto init_threads = prefix##_init_threads;        \
    static constexpr auto use_threads = prefix##_plan_with_nthreads;   \
    static constexpr auto set_timelimit = prefix##_set_timelimit;      \
    static constexpr auto load = prefix##_import_wisdom_from_filename; \
    static constexpr auto save = prefix##_export_wisdom_to_filename;   \
    static constexpr auto plan_c2c = prefix##_plan_many_dft;           \
    static constexpr auto plan_r2c = prefix##_plan_many_dft_r2c;       \
    static constexpr auto plan_c2r = prefix##_plan_many_dft_c2r;       \
    static constexpr auto run_c2c = prefix##_execute_dft;              \
    static constexpr auto run_r2c = prefix##_execute_dft_r2c;          \
    static constexpr auto run_c2r = prefix##_execute_dft_c2r;          \
    static constexpr auto destroy = prefix##_destroy_plan;             \
  }
// NOLINTEND(bugprone-macro-parentheses)
KERNELS_FFTW_API(float, fftwf);
KERNELS_FFTW_API(double, fftw);

constexpr const char* kLimitVariable = "KERNELS_FFTW_SECONDS";

/// The quick suite's sizes are measured in a third of the default. A check needs no good plan.
double planning_limit(const Settings& settings) {
  const char* text = std::getenv(kLimitVariable);
  if (text == nullptr) return settings.check_only ? 0.002 : 1.5;
  const std::string_view digits(text);
  double seconds = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), seconds);
  kernels::require(error == std::errc() && end == digits.end() && seconds > 0 && seconds < 1e6,
                   kLimitVariable, " is '", text, "'; it must be a positive number of seconds");
  return seconds;
}

/// Wisdom holds for one build of FFTW on one machine, and a home folder may be shared by several.
std::filesystem::path wisdom_path() {
  const std::filesystem::path folder = cache_folder();
  if (folder.empty()) return {};
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return folder / (std::string(host.data()) + "-" + fftw_version);
}

std::string handicap_of(const std::string& build) {
#ifdef __x86_64__
  const auto has = [&](const char* set) { return build.find(set) != std::string::npos; };
  if (__builtin_cpu_supports("avx512f") && !has("avx512"))
    return has("avx2") ? "it was built without AVX-512" : "it was built without AVX2 or AVX-512";
  if (__builtin_cpu_supports("avx2") && !has("avx2")) return "it was built without AVX2";
  return {};
#else
  return build.find('-') == std::string::npos ? "it was built without vector instructions" : "";
#endif
}

/// By way of a file of this process's own, so that no other run reads half of it.
template <class T>
void save_wisdom(std::filesystem::path path) {
  path += Api<T>::kSuffix;
  const std::string draft = path.string() + "." + std::to_string(getpid());
  std::error_code ignored;
  std::filesystem::create_directories(path.parent_path(), ignored);
  Api<T>::load(path.c_str());
  if (Api<T>::save(draft.c_str()) != 0) std::filesystem::rename(draft, path, ignored);
}

}  // namespace

std::shared_ptr<void> fftw_bytes(int64_t bytes) {
  const size_t rounded = bytes / 64 * 64 + 64;
  std::shared_ptr<void> memory(std::aligned_alloc(64, rounded), std::free);
  if (!memory) throw std::bad_alloc();
  std::memset(memory.get(), 0, rounded);
  return memory;
}

FftwModule::FftwModule(const Settings& settings)
    : Module(settings), seconds_(planning_limit(settings)), wisdom_(wisdom_path()) {
  // MKL has functions of the same names, which win if it was started before this module was loaded.
  Dl_info planner{};
  dladdr(reinterpret_cast<const void*>(Api<float>::plan_c2c), &planner);
  kernels::require(std::strstr(planner.dli_fname, "libmkl") == nullptr,
                   "its functions are bound to ", planner.dli_fname, "; load it before MKL");
  omp_set_num_threads(settings.threads);
  const auto start = [&]<class T>(T) {
    kernels::require(Api<T>::init_threads() != 0, "FFTW can't start its threads");
    if (!wisdom_.empty()) Api<T>::load((wisdom_.string() + Api<T>::kSuffix).c_str());
  };
  start(float{});
  start(double{});
  if (settings.check_only && std::getenv(kLimitVariable) == nullptr) wisdom_.clear();

  // As fftw-3.3.11-sse2-avx.
  const std::string build = std::string(fftwf_version).substr(std::strlen("fftw-"));
  const size_t dash = build.find('-');
  std::ostringstream limit;
  limit << seconds_;
  identity_ = {.version = build.substr(0, dash),
               .kernel = dash == std::string::npos ? "scalar" : build.substr(dash + 1),
               .handicap = handicap_of(build),
               .details = {{"planner", "MEASURE"}, {"planning_limit_seconds", limit.str()}}};
}

template <class T>
FftwPlan FftwModule::plan(const FftwProblem& problem) const {
  using F = Api<T>;
  using Complex = F::Complex;
  using Kind = FftCase::Kind;
  const int64_t size = problem.shape.elements();
  const int64_t last = problem.shape.back();
  if (size * problem.batch > std::numeric_limits<int>::max() / 2)
    throw Unsupported("too large for its 32-bit sizes");
  const std::vector<int> sizes(problem.shape.begin(), problem.shape.end());
  const int rank = problem.shape.rank();
  const int bins = problem.kind == Kind::c2c ? size : size / last * (last / 2 + 1);
  const auto source = fftw_bytes(problem.batch * bins * sizeof(Complex));
  const auto result = fftw_bytes(problem.batch * bins * sizeof(Complex));
  const auto complex = [](const void* data) {
    return static_cast<Complex*>(const_cast<void*>(data));
  };
  const auto real = [](const void* data) { return static_cast<T*>(const_cast<void*>(data)); };

  const auto attempt = [&](unsigned flags, double seconds) {
    flags |= (problem.aligned ? 0 : FFTW_UNALIGNED) |
             (problem.preserve_input ? FFTW_PRESERVE_INPUT : FFTW_DESTROY_INPUT);
    F::use_threads(problem.threads);
    F::set_timelimit(seconds);
    if (problem.kind == Kind::r2c) {
      return F::plan_r2c(rank, sizes.data(), problem.batch, real(source.get()), nullptr, 1, size,
                         complex(result.get()), nullptr, 1, bins, flags);
    }
    if (problem.kind == Kind::c2r) {
      return F::plan_c2r(rank, sizes.data(), problem.batch, complex(source.get()), nullptr, 1, bins,
                         real(result.get()), nullptr, 1, size, flags);
    }
    return F::plan_c2c(rank, sizes.data(), problem.batch, complex(source.get()), nullptr, 1, size,
                       complex(result.get()), nullptr, 1, size,
                       problem.inverse ? FFTW_BACKWARD : FFTW_FORWARD, flags);
  };
  FftwPlan made{.run = {}, .rigor = "MEASURE"};
  auto raw = attempt(FFTW_MEASURE | FFTW_WISDOM_ONLY, FFTW_NO_TIMELIMIT);
  if (raw == nullptr) {
    // Powers of two are few, so their wisdom is used again and again: they get four times as long.
    raw = attempt(FFTW_MEASURE,
                  seconds_ * (std::has_single_bit(static_cast<uint64_t>(size)) ? 4 : 1));
    if (raw == nullptr) throw Unsupported("it has no plan for this case");
    // Out of time, the planner returns its estimate, and leaves no measured wisdom.
    const auto measured = attempt(FFTW_MEASURE | FFTW_WISDOM_ONLY, FFTW_NO_TIMELIMIT);
    if (measured == nullptr) {
      made.rigor = "ESTIMATE (MEASURE needs more than " + std::string(kLimitVariable) + "=" +
                   identity_.details.at("planning_limit_seconds") + ")";
    } else {
      F::destroy(measured);
    }
    if (!wisdom_.empty()) save_wisdom<T>(wisdom_);
  }
  const std::shared_ptr<std::remove_pointer_t<decltype(raw)>> held(raw, F::destroy);
  made.run = [=, kind = problem.kind](const void* in, void* out) {
    if (kind == Kind::c2c) return F::run_c2c(held.get(), complex(in), complex(out));
    if (kind == Kind::r2c) return F::run_r2c(held.get(), real(in), complex(out));
    F::run_c2r(held.get(), complex(in), real(out));
  };
  return made;
}

template FftwPlan FftwModule::plan<float>(const FftwProblem&) const;
template FftwPlan FftwModule::plan<double>(const FftwProblem&) const;

std::unique_ptr<Module> open_module(const Settings& settings) {
  return std::make_unique<FftwModule>(settings);
}

}  // namespace bench
