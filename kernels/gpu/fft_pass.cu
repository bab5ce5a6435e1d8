#include "kernels/gpu/fft_pass.h"

#include "kernels/core/integers.h"
#include "kernels/gpu/fourier.cuh"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu::fourier {
namespace {

/// What a kernel can do. The first two are lean: a power of two of complex points, with no chirp,
/// to complex points or to the bins of a real signal.
enum class Kind { complex, unpairing, power_of_two, any };

/// Twice bin k of a real signal, from points k and whole − k of the transform of its pairs. Given
/// the conjugates of two such bins, it is the conjugate of what makes those pairs.
template <class Real>
KERNELS_DEVICE Complex<Real> unpair(Complex<Real> point, Complex<Real> mirror, Complex<Real> root) {
  return point + conjugate(mirror) + times_minus_i(root * (point - conjugate(mirror)));
}

/// Where a thread's slots lie: at positions `first + slot · step`, as far as a limit.
///
/// Beyond it, a slot reads what an earlier one does. A load behind a branch would have to finish
/// before the next could start.
class Positions {
 public:
  KERNELS_DEVICE Positions(int first, const Divisor& step, int limit)
      : first_(min(first, limit - 1)),
        step_(step.value()),
        last_(step.quotient(limit - 1 - first_)),
        count_(first < limit ? last_ + 1 : 0) {}

  /// Every slot exists.
  KERNELS_DEVICE Positions(int first, int step)
      : first_(first), step_(step), last_(kHeld - 1), count_(kHeld) {}

  KERNELS_DEVICE bool has(int slot) const { return slot < count_; }
  KERNELS_DEVICE int operator[](int slot) const { return first_ + min(slot, last_) * step_; }

  /// Calls `visit(slot, element)` for every slot, in an array whose positions are `stride` apart.
  template <class T, class Visit>
  KERNELS_DEVICE void each(T* array, int64_t offset, uint32_t stride, Visit visit) const {
    T* const start = array + opaque(offset + int64_t{first_} * stride);
    const uint32_t apart = opaque(step_ * stride);
#pragma unroll
    for (int slot = 0; slot < kHeld; ++slot) visit(slot, start[min(slot, last_) * apart]);
  }

 private:
  int first_;
  int step_;
  int last_;
  int count_;
};

/// For steps that load a factor for each slot. Left to start all those loads at once, the compiler
/// runs out of registers.
template <int kTogether = kHeld / 2, class Visit>
KERNELS_DEVICE void in_batches(Visit visit) {
#pragma unroll
  for (int slot = 0; slot < kHeld; ++slot) {
    if (slot % kTogether == 0) sync_warp();
    visit(slot);
  }
  sync_warp();
}

/// A thread's line among all those of the pass. Past the last, it is the last again.
struct Place {
  uint32_t outer, digit, inner;
  bool exists;
};

template <Kind kKind, class Real>
KERNELS_DEVICE Held<Real> load_points(const Pass<Real>& pass, const Line<Real>& line, Place place) {
  using Point = Complex<Real>;
  constexpr bool kAny = kKind >= Kind::power_of_two;
  const Side<Real>& side = pass.load;
  const auto positions = [&] {
    return Positions(opaque(place.digit + line.thread * pass.digits.value()), side.step,
                     side.limit);
  };
  const int64_t offset = place.outer * side.pitch + place.inner;
  const auto* const in = static_cast<const Point*>(pass.in);
  Held<Real> points;
  if (kAny && side.form == Form::real) {
    positions().each(static_cast<const Real*>(pass.in), offset, 1,
                     [&](int slot, Real value) { points[slot] = {value, 0}; });
  } else if (kAny && side.form == Form::mirrored) {
    const Positions at = positions();
#pragma unroll
    for (int slot = 0; slot < kHeld; ++slot) {
      points[slot] = (in + offset)[min(at[slot], side.whole - at[slot])];
      if (2 * at[slot] > side.whole) points[slot].im = -points[slot].im;
    }
  } else {
    positions().each(in, offset, pass.inner.value(),
                     [&](int slot, const Point& point) { points[slot] = point; });
  }
  if (side.conjugated) {
#pragma unroll
    for (Point& point : points.values) point = conjugate(point);
  }
  if (kAny && side.form == Form::paired) {
    const Positions at = positions();
    in_batches<6>([&](int slot) {
      points[slot] = unpair(points[slot], conjugate((in + offset)[side.whole - at[slot]]),
                            side.half_roots[at[slot]]);
    });
  }
  if (kAny && side.factors != nullptr) {
    // Only Bluestein's algorithm has points that are beyond the limit and are used.
    const Positions at = positions();
    in_batches([&](int slot) {
      const Point product = points[slot] * side.factors[at[slot]];
      points[slot] = {at.has(slot) ? product.re : 0, at.has(slot) ? product.im : 0};
    });
  }
  return points;
}

template <Kind kKind, class Real>
KERNELS_DEVICE void store_points(const Pass<Real>& pass, const Line<Real>& line, Place place,
                                 Held<Real>& points) {
  using Point = Complex<Real>;
  constexpr bool kAny = kKind >= Kind::power_of_two;
  const Side<Real>& side = pass.store;
  const auto positions = [&] {
    if (kKind == Kind::unpairing) return Positions(opaque(line.thread), line.threads);
    const int span = pass.span.value();
    uint32_t column = opaque(place.digit);
    const int low = pass.span.split(column);
    const int start = low + span * pass.length * column;
    return Positions(opaque(start + line.thread * span), side.step,
                     min(side.limit, start + pass.length * span));
  };
  auto* const out = static_cast<Point*>(pass.out);
  if (kKind != Kind::unpairing && pass.thread_roots != nullptr) {
    const uint32_t column = pass.span.quotient(place.digit);
    const Point root = pass.thread_roots[line.thread * pass.root_columns + column];
    const Point* slot_root = pass.slot_roots + column;
    in_batches([&](int slot) {
      points[slot] = points[slot] * (slot == 0 ? root : root * *slot_root);
      slot_root += pass.root_columns;
    });
  }
  if (kAny && side.factors != nullptr) {
    const Positions at = positions();
    in_batches([&](int slot) { points[slot] = conjugate(points[slot]) * side.factors[at[slot]]; });
  }
  const int64_t offset = opaque(place.outer) * side.pitch + place.inner;
  if (kKind == Kind::unpairing || (kAny && side.form == Form::paired)) {
    if (place.exists && line.thread == 0)
      out[offset + side.whole] = {points[0].re - points[0].im, 0};
    __syncthreads();
#pragma unroll
    for (int slot = 0, point = opaque(line.thread); slot < kHeld; ++slot, point += line.threads) {
      if (kKind == Kind::unpairing || point < pass.length) line[point] = points[slot];
    }
    __syncthreads();
    const Positions at = positions();
    in_batches([&](int slot) {
      const int mirror =
          slot == 0 && at[0] == 0 ? 0 : side.whole - (kAny ? max(at[slot], 1) : at[slot]);
      points[slot] = Real(0.5) * unpair(points[slot], line[mirror], side.half_roots[at[slot]]);
    });
  }
  if (kKind != Kind::unpairing && side.conjugated) {
#pragma unroll
    for (Point& point : points.values) point = conjugate(point);
  }
  if (!place.exists) return;
  const Positions at = positions();
  if (kAny && side.form == Form::real) {
    at.each(static_cast<Real*>(pass.out), offset, 1, [&](int slot, Real& value) {
      if (at.has(slot)) value = points[slot].re;
    });
  } else {
    at.each(out, offset, pass.inner.value(), [&](int slot, Point& point) {
      if (at.has(slot)) point = points[slot];
    });
  }
}

/// Butterflies in place, which join transforms of `span` points.
template <int kRadix, class Real>
KERNELS_DEVICE void shared_pass(const Line<Real>& line, const typename Pass<Real>::Radix& radix,
                                const Complex<Real>* twiddles) {
  const int span = radix.span.value();
#pragma unroll 1
  for (int which = line.thread; which < radix.butterflies; which += line.threads) {
    uint32_t group = which;
    const int frequency = radix.span.split(group);
    const int first = group * kRadix * span + frequency;
    Pack<Complex<Real>, kRadix> x;
#pragma unroll
    for (int j = 0; j < kRadix; ++j) x[j] = line[first + j * span];
    if (span > 1) {
#pragma unroll
      for (int j = 1; j < kRadix; ++j) x[j] = x[j] * twiddles[j * span + frequency];
    }
    butterfly(x);
#pragma unroll
    for (int j = 0; j < kRadix; ++j) line[first + j * span] = x[j];
  }
}

template <int... kRadices, class Real>
KERNELS_DEVICE void any_shared_pass(const Line<Real>& line, const typename Pass<Real>::Radix& radix,
                                    const Complex<Real>* twiddles) {
  ((radix.radix == kRadices ? shared_pass<kRadices>(line, radix, twiddles) : void()), ...);
}

template <class Real>
KERNELS_DEVICE void transform_shared(Held<Real>& points, const Line<Real>& line,
                                     const Pass<Real>& pass) {
  const auto point_of = [&](int thread, int slot) {
    return min(thread + slot * line.threads, pass.length - 1);
  };
  uint32_t cells[kHeld];
#pragma unroll
  for (int slot = 0; slot < kHeld; ++slot) cells[slot] = pass.order[point_of(line.thread, slot)];
#pragma unroll
  for (int slot = 0, point = opaque(line.thread); slot < kHeld; ++slot, point += line.threads) {
    Complex<Real>& cell = line[opaque(cells[slot])];
    if (point < pass.length) cell = points[slot];
  }
  __syncthreads();
#pragma unroll 1
  for (int index = 0; index < pass.radix_count; ++index) {
    any_shared_pass<2, 3, 4, 5, 7, 8, 9, 11, 13>(line, pass.radices[index], pass.twiddles);
    __syncthreads();
  }
#pragma unroll
  for (int slot = 0, thread = opaque(line.thread); slot < kHeld; ++slot)
    points[slot] = line[point_of(thread, slot)];
}

/// The threads whose registers just fit in a multiprocessor, where each has as many as its kind
/// needs not to spill: 64, 80 or 96 in f32, and 128, 168 or over 200 in f64.
template <class Real>
constexpr int resident_threads(Kind kind) {
  if (kind == Kind::complex) return 2 * kMostThreads<Real>;
  if (kind == Kind::unpairing) return kMostThreads<Real> * 3 / 2;
  return sizeof(Real) == 4 ? 640 : 256;
}

template <class Real, Kind kKind>
KERNELS_GLOBAL(resident_threads<Real>(kKind), 1)
void pass_kernel(const Pass<Real> argument) {
  const Pass<Real>& pass = in_place(argument);
  const auto line_of = [&](uint32_t thread, Place& place) -> Line<Real> {
    const int lane = thread & ((1 << pass.lane_bits) - 1);
    uint32_t row = thread >> pass.lane_bits;
    const int within = pass.threads.split(row);
    place.outer = blockIdx.x * pass.block_lines + (row << pass.lane_bits) + lane;
    place.exists = place.outer < pass.lines;
    place.outer = min(place.outer, pass.lines - 1);
    place.inner = pass.inner.split(place.outer);
    place.digit = pass.digits.split(place.outer);
    return {within, static_cast<int>(pass.threads.value()), dynamic_shared<Complex<Real>>() + lane,
            pass.lane_bits, static_cast<int>(row) * pass.length};
  };
  Place place;
  Line<Real> line = line_of(threadIdx.x, place);
  Held<Real> points = load_points<kKind>(pass, line, place);
  if constexpr (kKind != Kind::any) {
#pragma unroll 1
    for (const Complex<Real>* filter = pass.filter;; filter = nullptr) {
      line.thread = opaque(line.thread);
      transform_held(points, line, pass.twiddles);
      if (kKind != Kind::power_of_two || filter == nullptr) break;
      in_batches([&](int slot) {
        points[slot] = conjugate(points[slot]) * filter[line.thread + slot * line.threads];
      });
    }
  } else {
    transform_shared(points, line, pass);
  }
  line = line_of(opaque(threadIdx.x), place);
  store_points<kKind>(pass, line, place, points);
}

constexpr int kUnpairingThreads = 256;

template <class Real>
KERNELS_GLOBAL(kUnpairingThreads, 4)
void unpairing_kernel(Complex<Real>* spectra, const Side<Real> side, Divisor blocks_in_line) {
  uint32_t line = blockIdx.x;
  const int bin = blocks_in_line.split(line) * kUnpairingThreads + threadIdx.x;
  if (2 * bin > side.whole) return;
  Complex<Real>* const points = spectra + line * side.pitch;
  const Complex<Real> low = points[bin];
  const Complex<Real> high = points[bin == 0 ? 0 : side.whole - bin];
  const Complex<Real> root = side.half_roots[bin];
  points[bin] = Real(0.5) * unpair(low, high, root);
  points[side.whole - bin] = Real(0.5) * unpair(high, low, {-root.re, root.im});
}

}  // namespace

template <class Real>
void launch_pass(const Pass<Real>& pass, Stream stream) {
  const int64_t cells = padded((pass.block_lines >> pass.lane_bits) * pass.length)
                        << pass.lane_bits;
  const bool lean = pass.load.form == Form::complex && pass.store.form != Form::real &&
                    pass.load.factors == nullptr && pass.store.factors == nullptr;
  launch(pass.order != nullptr             ? pass_kernel<Real, Kind::any>
         : !lean                           ? pass_kernel<Real, Kind::power_of_two>
         : pass.store.form == Form::paired ? pass_kernel<Real, Kind::unpairing>
                                           : pass_kernel<Real, Kind::complex>,
         {ceil_div(pass.lines, pass.block_lines),
          static_cast<int>(pass.block_lines * pass.threads.value()),
          cells * int64_t{sizeof(Complex<Real>)}},
         stream, pass);
}

template <class Real>
void launch_unpairing(void* spectra, int64_t lines, const Side<Real>& side, Stream stream) {
  const int64_t blocks = ceil_div(side.whole / 2 + 1, kUnpairingThreads);
  launch(unpairing_kernel<Real>, {lines * blocks, kUnpairingThreads}, stream,
         static_cast<Complex<Real>*>(spectra), side, Divisor(blocks));
}

template void launch_pass(const Pass<float>&, Stream);
template void launch_pass(const Pass<double>&, Stream);
template void launch_unpairing(void*, int64_t, const Side<float>&, Stream);
template void launch_unpairing(void*, int64_t, const Side<double>&, Stream);

}  // namespace kernels::gpu::fourier
