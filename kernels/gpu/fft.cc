// Plans an FFT as a list of passes.
#include "kernels/gpu/fft.h"

#include "kernels/core/integers.h"
#include "kernels/fft/checks.h"
#include "kernels/fft/passes.h"
#include "kernels/gpu/fft_pass.h"

namespace kernels::gpu {
namespace {

using namespace fourier;
using kernels::fft::Roots;

/// The arrays that passes read and write. Each is the caller's, or is as large as its largest use.
enum Array { kInput, kOutput, kSpectrum, kFirstSpare, kSecondSpare, kArrays };

template <class Real>
class Transform {
 public:
  using Point = Complex<Real>;

  Transform(Plan& plan, const DeviceInfo& device, const Shape& shape, FftKind kind, int64_t batch)
      : plan_(&plan),
        most_points_(most_points<Real>(device)),
        multiprocessors_(device.multiprocessors),
        inverse_(kind == FftKind::inverse || kind == FftKind::real_inverse) {
    const int last = shape.rank() - 1;
    const int64_t rows = batch * shape.elements() / shape.back();
    Shape bins = shape;
    if (kernels::fft::is_real(kind)) bins[last] = shape.back() / 2 + 1;
    const auto add_columns = [&](Array from, Array to) {
      int64_t inner = bins.back();
      for (int axis = last - 1; axis >= 0; inner *= bins[axis--], from = to) {
        const int64_t pitch = bins[axis] * inner;
        const Side<Real> side{
            .pitch = pitch, .limit = positions(bins[axis]), .conjugated = inverse_};
        add_axis({rows * bins.back() / pitch, bins[axis], inner}, {from, side}, {to, side});
      }
      return from;
    };
    if (kind == FftKind::real_inverse) {
      add_rows(rows, shape.back(), kind, add_columns(kInput, kSpectrum));
    } else {
      add_rows(rows, shape.back(), kind, kInput);
      add_columns(kOutput, kOutput);
    }
    for (int array = kSpectrum; array < kArrays; ++array) {
      if (points_[array] > 0) arrays_[array] = plan.scratch<Point>(points_[array]);
    }
  }

  void operator()(const Arguments& arguments, Stream stream) const {
    std::array<void*, kArrays> arrays = arrays_;
    arrays[kInput] = const_cast<void*>(arguments.in(0));
    arrays[kOutput] = arguments.out();
    for (const Step& step : steps_) {
      Pass<Real> pass = step.pass;
      pass.in = arrays[step.from];
      pass.out = arrays[step.to];
      launch_pass(pass, stream);
      if (step.rows_to_unpair > 0)
        launch_unpairing(pass.out, step.rows_to_unpair, pass.store, stream);
    }
  }

 private:
  struct Axis {
    int64_t outer, length, inner;
  };
  struct End {
    Array array;
    Side<Real> side;
  };
  struct Step {
    Pass<Real> pass;
    Array from, to;
    int64_t rows_to_unpair = 0;
  };

  /// Lines side by side that fill a sector of 32 bytes.
  static constexpr int kLeastLanes = 32 / sizeof(Point);

  /// With room for Bluestein's padding, and for a step beyond it.
  static int positions(int64_t length) {
    require_31_bits(8 * length, "eight times an axis");
    return static_cast<int>(length);
  }

  template <class Entry>
  const Point* table(int64_t count, const Entry& entry) {
    std::vector<Point> entries(count);
    for (int64_t index = 0; index < count; ++index) {
      const std::complex<Real> value = entry(index);
      entries[index] = {value.real(), value.imag()};
    }
    return plan_->table(entries);
  }

  /// The last axis. A real one of even length is half as many complex pairs.
  void add_rows(int64_t rows, int64_t length, FftKind kind, Array from) {
    const bool real = kernels::fft::is_real(kind);
    const bool pairs = real && length % 2 == 0;
    const int points = positions(pairs ? length / 2 : length);
    const bool forward = !inverse_;
    Side<Real> signal{.pitch = points, .limit = points, .conjugated = inverse_};
    Side<Real> spectrum = signal;
    if (real) {
      spectrum.pitch = length / 2 + 1;
      spectrum.whole = points;
      if (pairs) {
        spectrum.form = Form::paired;
        spectrum.half_roots = table(points, Roots<Real>(length, false));
      } else {
        signal.form = Form::real;
        spectrum.form = forward ? Form::complex : Form::mirrored;
        if (forward) spectrum.limit = static_cast<int>(spectrum.pitch);
      }
    }
    add_axis({rows, points, 1}, {from, forward ? signal : spectrum},
             {kOutput, forward ? spectrum : signal});
    Pass<Real>& last = steps_.back().pass;
    if (last.store.form != Form::paired || last.digits.value() == 1) return;
    last.store.form = Form::complex;
    steps_.back().rows_to_unpair = rows;
  }

  bool fits_a_block(const Axis& axis) const {
    return axis.length * std::min<int64_t>(std::bit_floor<uint64_t>(axis.inner), kLeastLanes) <=
           most_points_;
  }

  void add_axis(const Axis& axis, End from, End to) {
    plan_->label += plan_->label.empty() ? "" : ", ";
    if (kernels::fft::has_small_factors(axis.length)) return add_passes(axis, from, to);

    // Bluestein's algorithm. The second transform is the inverse, of conjugates.
    const auto chirp = kernels::fft::chirp<Real>(axis.length, false);
    from.side.factors = to.side.factors = table(axis.length, [&](int64_t j) { return chirp[j]; });
    kernels::fft::ChirpConvolution convolution(axis.length);
    const int64_t power = std::bit_ceil<uint64_t>(2 * axis.length - 1);
    const bool fused = fits_a_block({axis.outer, power, axis.inner});
    if (fused) convolution.padded = power;
    const Axis wide{axis.outer, convolution.padded, axis.inner};
    const auto spectrum = convolution.spectrum<Real>();
    const Point* const filter =
        table(wide.length, [&](int64_t k) { return std::conj(spectrum[k]); });
    plan_->label += "chirp ";
    if (fused) {
      add_passes(wide, from, to);
      steps_.back().pass.filter = filter;
      return;
    }
    End middle = spare(wide, kSecondSpare);
    middle.side.factors = filter;
    add_passes(wide, from, middle);
    plan_->label += " and ";
    add_passes(wide, spare(wide, kSecondSpare), to);
  }

  static End spare(const Axis& axis, Array array) {
    return {array, {.pitch = axis.length * axis.inner, .limit = positions(axis.length)}};
  }

  void add_passes(const Axis& axis, End from, const End& to) {
    const std::vector<int64_t> lengths =
        fits_a_block(axis) ? std::vector{axis.length}
                           : kernels::fft::passes_of(axis.length, most_points_ / kLeastLanes);
    int64_t span = 1;
    for (size_t index = 0; index < lengths.size(); span *= lengths[index++]) {
      End next = index + 1 == lengths.size()
                     ? to
                     : spare(axis, from.array == kFirstSpare ? kSecondSpare : kFirstSpare);
      // The last pass can work in place, which leaves the cache one array fewer to hold.
      if (index + 2 == lengths.size() && to.array != from.array && to.side.form != Form::real &&
          to.side.limit == axis.length) {
        next.array = to.array;
        next.side.pitch = to.side.pitch;
      }
      add_pass(axis, lengths[index], span, from, next);
      plan_->label += (index > 0 ? "x" : "") + std::to_string(lengths[index]);
      from = next;
    }
  }

  void add_pass(const Axis& axis, int64_t length, int64_t span, const End& from, const End& to) {
    const int64_t digits = axis.length / length;
    const int64_t lines = axis.outer * digits * axis.inner;
    require_31_bits(lines + most_points_, "the number of lines");
    Pass<Real> pass{};
    pass.load = from.side;
    pass.store = to.side;
    pass.lines = lines;
    pass.inner = Divisor(axis.inner);
    pass.digits = Divisor(digits);
    pass.span = Divisor(span);
    pass.length = static_cast<int>(length);
    choose_threads(pass, digits * axis.inner, span == 1 && axis.inner == 1);
    require_31_bits(axis.length * axis.inner, "an item's size");
    pass.load.step = Divisor(pass.threads.value() * digits);
    pass.store.step = Divisor(pass.threads.value() * span);
    if (const int64_t columns = digits / span; columns > 1) {
      const Roots<Real> roots(length * columns, false);
      const int64_t threads = pass.threads.value();
      pass.root_columns = static_cast<int>(columns);
      pass.thread_roots = table(threads * columns,
                                [&](int64_t at) { return roots(at / columns * (at % columns)); });
      pass.slot_roots = table(kHeld * columns, [&](int64_t at) {
        return roots(at / columns * threads * (at % columns));
      });
    }
    points_[to.array] = std::max(points_[to.array], axis.outer * to.side.pitch);
    steps_.push_back({pass, from.array, to.array});
  }

  /// `side_by_side` lines are neighbours in the input. If the pass `turns`, they are not so in its
  /// output.
  void choose_threads(Pass<Real>& pass, int64_t side_by_side, bool turns) {
    const int length = pass.length;
    // A row's threads should read a sector at a time, even if that leaves slots empty.
    const int least = side_by_side > 1 ? 1 : std::min(length, kLeastLanes);
    const int threads = std::max(static_cast<int>(ceil_div(length, kHeld)), least);
    pass.threads = Divisor(threads);
    if (std::has_single_bit<unsigned>(length) && threads * kHeld == length) {
      pass.twiddles = plan_->table(twiddles<Real>(power_radices(length)));
    } else {
      add_radices(pass);
    }

    // Smaller blocks overlap each other's loads better, and spread few lines over the device.
    const int most_threads = most_points_ / kHeld;
    const int64_t spread =
        std::max<int64_t>(int64_t{pass.lines} * threads / multiprocessors_, kWarp);
    const int asked = plan_->tuning.tile / kHeld;
    const auto usual = static_cast<int>(std::min<int64_t>(
        asked > 0 ? asked : std::min<int64_t>(spread, side_by_side > 1 ? 256 : 128), most_threads));
    // Up to a cache line of lines, or half that where a warp must also write along them.
    const int most_lanes = (turns ? 2 : 4) * kLeastLanes;
    const int lanes = std::bit_floor<unsigned>(
        std::min<int64_t>({std::clamp(usual / threads, kLeastLanes, most_lanes),
                           most_threads / threads, side_by_side}));
    pass.lane_bits = bits_for(lanes);
    pass.block_lines = lanes * std::max(usual / (lanes * threads), 1);
  }

  void add_radices(Pass<Real>& pass) {
    // The odd ones first, whose strides spread over the banks without help.
    std::vector<int> radices = kernels::fft::radices_of(pass.length);
    std::ranges::reverse(radices);
    pass.twiddles = plan_->table(twiddles<Real>(radices));
    std::vector<uint16_t> order = {0};
    for (const int radix : radices) {
      const int span = static_cast<int>(order.size());
      pass.radices[pass.radix_count++] = {radix, pass.length / radix, Divisor(span)};
      std::vector<uint16_t> wider(span * radix);
      for (int point = 0; point < span * radix; ++point)
        wider[point] = point % radix * span + order[point / radix];
      order = wider;
    }
    pass.order = plan_->table(order);
  }

  /// Only while planning.
  Plan* plan_;
  int most_points_;
  int multiprocessors_;
  bool inverse_;
  std::array<int64_t, kArrays> points_{};
  std::array<void*, kArrays> arrays_{};
  std::vector<Step> steps_;
};

}  // namespace

Recipe fft(const Shape& shape, FftKind kind, int64_t batch, DType dtype) {
  require(dtype == DType::f32 || dtype == DType::f64, "fft: dtype is ", name_of(dtype),
          "; it must be f32 or f64");
  const Shape axes = kernels::fft::squeezed(shape, kind, batch);
  std::ostringstream name;
  name << "fft/" << axes << (kernels::fft::is_real(kind) ? "/real/" : "/") << name_of(dtype);
  return {name.str(),
          batch * axes.elements(),
          [=](Plan& plan, const DeviceInfo& device) {
            require(plan.tuning.tile >= 0, "gpu fft: tile is ", plan.tuning.tile);
            plan.alignment = static_cast<int>(2 * size_of(dtype));
            if (dtype == DType::f32) {
              plan.enqueue = Transform<float>(plan, device, axes, kind, batch);
            } else {
              plan.enqueue = Transform<double>(plan, device, axes, kind, batch);
            }
          },
          {{.tile = 1024}, {.tile = 2048}, {.tile = 4096}, {.tile = 8192}}};
}

}  // namespace kernels::gpu
