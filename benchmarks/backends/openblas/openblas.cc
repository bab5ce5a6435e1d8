// `openblas`, on the best kernel that it has for this CPU whatever the environment says.
#include <cstdlib>
#include <optional>
#include <sstream>

#include "benchmarks/backends/cblas/blas.h"

namespace bench {
namespace {

constexpr const char* kLibrary = "libopenblas.so.0";

/// OpenBLAS's kernels that use this CPU's widest vectors, the one to ask for first; empty if we
/// don't know better than it does.
std::vector<std::string> fitting_kernels([[maybe_unused]] const std::string& cap) {
#ifdef __x86_64__
  if (cap == "SSE2") return {"Prescott", "Katmai"};
  if (cap != "AVX2" && __builtin_cpu_supports("avx512vl")) {
    if (cap != "AVX3" && __builtin_cpu_supports("avx512bf16"))
      return {"Cooperlake", "SapphireRapids"};
    return {"SkylakeX"};
  }
  if (__builtin_cpu_supports("avx2")) return {"Haswell", "Zen"};
#endif
  return {};
}

std::string kernel_of(const Blas& blas) {
  return blas.find<const char*()>("openblas_get_corename")();
}

}  // namespace

std::unique_ptr<Module> open_module(const Settings& settings) {
  // OpenBLAS reads these as it loads, which is why the module opens it and doesn't link it.
  unsetenv("OPENBLAS_CORETYPE");
  unsetenv("OPENBLAS_L2_SIZE");
  std::optional<Blas> blas(std::in_place, kLibrary);
  const std::vector<std::string> fitting = fitting_kernels(settings.peer_isa);
  const auto fits = [&] {
    return fitting.empty() || std::ranges::count(fitting, kernel_of(*blas)) > 0;
  };
  if (!fits()) {
    // A release older than the CPU falls back to a slow kernel, and runs the right one if asked.
    blas.reset();
    setenv("OPENBLAS_CORETYPE", fitting.front().c_str(), 1);
    // Blocks sized for a larger cache than an old kernel ever met overflow its stack buffer.
    if (settings.peer_isa == "AVX2" || settings.peer_isa == "SSE2")
      setenv("OPENBLAS_L2_SIZE", "512", 1);
    blas.emplace(kLibrary);
    unsetenv("OPENBLAS_CORETYPE");
    unsetenv("OPENBLAS_L2_SIZE");
  }
  // An OpenMP build follows OpenMP's count. Given one of its own, 0.3.34 also uses it inside a
  // parallel region, where it then waits for ever for threads that it doesn't get.
  constexpr int kOpenMpBuild = 2;
  if (blas->find<int()>("openblas_get_parallel")() != kOpenMpBuild)
    blas->find<void(int)>("openblas_set_num_threads")(settings.threads);

  const std::string configuration = blas->find<const char*()>("openblas_get_config")();
  Identity identity{.kernel = kernel_of(*blas), .details = {{"configuration", configuration}}};
  std::istringstream(configuration) >> identity.version >> identity.version;
  if (!fits() && settings.peer_isa.empty()) {
    identity.handicap = "this build runs its " + identity.kernel +
                        " kernel, and the CPU could run " + fitting.front();
  }
  return std::make_unique<BlasModule>(settings, identity, *blas);
}

}  // namespace bench
