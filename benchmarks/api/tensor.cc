#include "benchmarks/api/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <new>

#include "kernels/core/integers.h"

namespace bench {
namespace {

constexpr int64_t kGuardBytes = 4096;
constexpr std::byte kGuardValue{0xA5};
constexpr int64_t kHugePage = 2 << 20;

/// AVX-512 has the 64-bit products that it takes to draw several values at once. Clang 19
/// leaves out the inline functions that clones call.
#if defined(__x86_64__) && !defined(__clang__)
[[gnu::target_clones("arch=x86-64-v4", "default")]]
#endif
void draw_uniform(DType dtype, void* data, int64_t count, Random random, double low, double high) {
  const auto draw = [&]<class T>(T* values) __attribute__((always_inline)) {
    for (int64_t i = 0; i < count; ++i) values[i] = static_cast<T>(random.uniform(low, high));
  };
  switch (dtype) {
    case DType::f32:
      return draw(static_cast<float*>(data));
    case DType::f64:
      return draw(static_cast<double*>(data));
    case DType::f16:
      return draw(static_cast<kernels::Float16*>(data));
    case DType::bf16:
      return draw(static_cast<kernels::BFloat16*>(data));
    case DType::i64:
      return draw(static_cast<int64_t*>(data));
    case DType::u8:
      return draw(static_cast<uint8_t*>(data));
  }
}

}  // namespace

void Tensor::Unmap::operator()(std::byte* memory) const { munmap(memory, length); }

Tensor::Tensor(TensorSpec spec, Placement placement)
    : spec_(std::move(spec)), size_(spec_.shape.elements()), mapping_(nullptr, Unmap{0}) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t length = spec_.bytes();
  // On huge pages, where data falls in the caches does not depend on the luck of the allocator.
  const bool huge = placement == Placement::aligned && length >= kHugePage / 16;
  const int64_t unit = huge ? kHugePage : page;
  const int64_t margin = kernels::round_up(kGuardBytes, page);
  const int64_t usable = kernels::round_up(
      length + 2 * margin + size_of(spec_.dtype) + (huge ? kHugePage / 2 : 0), unit);
  const size_t mapped = usable + unit;
  void* memory = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(memory), Unmap{mapped}};

  size_t space = mapped;
  auto* const base = static_cast<std::byte*>(std::align(unit, usable, memory, space));
  std::byte* first = base + (huge ? kGuardBytes : margin);
  if (placement == Placement::against_guard_page) {
    mprotect(base + usable, page, PROT_NONE);
    first = base + usable - length;
  } else {
    if (huge) {
      madvise(base, usable, MADV_HUGEPAGE);
      // Each tensor starts at its own offset, or all of a case's would share cache sets.
      first += Random(0, spec_.name).between(0, kHugePage / 2 / 4096 - 1) * 4096;
    }
    if (placement == Placement::misaligned) first += size_of(spec_.dtype);
    guard_after_ = {first + length, kGuardBytes};
  }
  bytes_ = {first, static_cast<size_t>(length)};
  if (placement == Placement::behind_guard_page) {
    mprotect(base, margin, PROT_NONE);
  } else {
    guard_before_ = {first - kGuardBytes, kGuardBytes};
  }
  poison();
}

std::vector<double> Tensor::values() const {
  return kernels::visit(spec_.dtype, [&](auto zero) {
    const auto* first = data<decltype(zero)>();
    return std::vector<double>(first, first + size_);
  });
}

void Tensor::fill_uniform(Random& random, double low, double high) {
  draw_uniform(spec_.dtype, data(), size_, Random(random.bits()), low, high);
}

void Tensor::poison() {
  std::memset(bytes_.data(), 0xFF, bytes_.size());
  std::ranges::fill(guard_before_, kGuardValue);
  std::ranges::fill(guard_after_, kGuardValue);
}

bool Tensor::guards_intact() const {
  const auto intact = [](std::byte value) { return value == kGuardValue; };
  return std::ranges::all_of(guard_before_, intact) && std::ranges::all_of(guard_after_, intact);
}

}  // namespace bench
