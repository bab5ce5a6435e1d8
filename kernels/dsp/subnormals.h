// A recursive filter's state decays into subnormal numbers, on which arithmetic can be a hundred
// times slower.
#pragma once

#include <cstdint>

namespace kernels::dsp {

/// While it lives, this thread reads and writes subnormal numbers as zero.
class FlushSubnormals {
 public:
  FlushSubnormals() : saved_(mode()) { set_mode(saved_ | kFlush); }
  ~FlushSubnormals() { set_mode(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
#ifdef __x86_64__
  using Mode = uint32_t;
  /// MXCSR's flush-to-zero and denormals-are-zero.
  static constexpr Mode kFlush = 0x8040;

  static Mode mode() {
    Mode value = 0;
    asm volatile("stmxcsr %0" : "=m"(value));
    return value;
  }
  static void set_mode(Mode value) { asm volatile("ldmxcsr %0" : : "m"(value) : "memory"); }
#else
  using Mode = uint64_t;
  /// FPCR's flush-to-zero.
  static constexpr Mode kFlush = 1 << 24;

  static Mode mode() {
    Mode value = 0;
    asm volatile("mrs %0, fpcr" : "=r"(value));
    return value;
  }
  static void set_mode(Mode value) { asm volatile("msr fpcr, %0" : : "r"(value) : "memory"); }
#endif

  Mode saved_;
};

}  // namespace kernels::dsp
