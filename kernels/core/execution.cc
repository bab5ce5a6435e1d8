#include "kernels/core/execution.h"

#include <hwy/targets.h>
#include <omp.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "kernels/core/error.h"

namespace kernels {

std::string_view name_of(Isa isa) {
  constexpr std::array<std::string_view, 4> kNames = {HWY_ARCH_X86 ? "SSE2" : "NEON", "AVX2",
                                                      "AVX3", "AVX3_ZEN4"};
  return kNames[static_cast<size_t>(isa)];
}

std::span<const Isa> available_isas() {
  static const std::vector<Isa> kAvailable = [] {
    int64_t supported = hwy::SupportedTargets();
    // Sapphire Rapids has every instruction of the Zen 4 target.
    if ((supported & HWY_AVX3_SPR) != 0) supported |= HWY_AVX3_ZEN4;
    supported &= HWY_TARGETS;
    std::vector<Isa> isas;
    if ((supported & ~(HWY_AVX2 | HWY_AVX3 | HWY_AVX3_ZEN4)) != 0) isas.push_back(Isa::baseline);
    if ((supported & HWY_AVX2) != 0) isas.push_back(Isa::avx2);
    if ((supported & HWY_AVX3) != 0) isas.push_back(Isa::avx512);
    if ((supported & HWY_AVX3_ZEN4) != 0) isas.push_back(Isa::avx512_bf16);
    return isas;
  }();
  return kAvailable;
}

Execution Execution::resolved() const {
  require(threads >= 0, "execution: threads is ", threads, "; it must be 0 or more");
  const std::span<const Isa> isas = available_isas();
  Isa best = isas.front();
  for (const Isa candidate : isas) {
    if (candidate <= isa) best = candidate;
  }
  return {threads > 0 ? threads : omp_get_max_threads(), best, planning};
}

const Caches& caches() {
  // From sysfs: sysconf gives a whole AMD socket's last cache, and nothing on Arm.
  static const Caches kCaches = [] {
    // What any core of the last decade has.
    std::array<int64_t, 3> bytes = {32 << 10, 256 << 10, 4 << 20};
    for (const char* index : {"0", "1", "2", "3"}) {
      const std::string folder = std::string("/sys/devices/system/cpu/cpu0/cache/index") + index;
      size_t level = 0;
      int64_t kibibytes = 0;
      std::string type;
      std::ifstream(folder + "/level") >> level;
      std::ifstream(folder + "/size") >> kibibytes;
      std::ifstream(folder + "/type") >> type;
      if (level >= 1 && level <= bytes.size() && type != "Instruction") {
        bytes[level - 1] = std::max(bytes[level - 1], kibibytes << 10);
      }
    }
    return Caches{bytes[0], bytes[1], bytes[2]};
  }();
  return kCaches;
}

}  // namespace kernels
