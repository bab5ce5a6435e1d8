#include "benchmarks/workloads/dsp.h"

#include "benchmarks/workloads/fourier.h"

#include <format>

namespace bench {
namespace {

constexpr double kPi = std::numbers::pi;

Key dtype_key() { return Key::dtype({DType::f32, DType::f64}); }

Key block_key() {
  return Key::size("block").otherwise("n", [](const Case& c) { return c.text("n"); });
}

/// Case text from sizes that were drawn in order, with a dtype.
std::string drawn(Random& random, std::initializer_list<std::pair<const char*, int64_t>> sizes) {
  std::string text;
  for (const auto& [key, size] : sizes) text += std::format("{}:{}/", key, size);
  return text + "dtype:" + random.pick({"f32", "f64"});
}

/// The whole signal, or an audio callback's share of it.
int64_t draw_block(Random& random, int64_t n) {
  return random.chance(0.5) ? n : std::min(n, random.size(16, 8192));
}

/// The exact sum and the sum of magnitudes of the products that `terms(add)` names.
template <class Terms>
Expected sums_at(const std::vector<int64_t>& positions, int64_t count, DType dtype,
                 const Terms& terms) {
  Expected expected{.positions = positions};
  for (const int64_t position : positions) {
    long double sum = 0;
    double magnitude = 0;
    double largest = 0;
    terms(position, [&](double a, double b) {
      sum += static_cast<long double>(a) * b;
      magnitude += std::abs(a * b);
      largest = std::max(largest, std::abs(a * b));
    });
    // After a term that outweighs the rest, such as a sinc's peak, every addition rounds at its
    // size.
    if (2 * largest > magnitude && count > 8) magnitude += largest;
    expected.values.push_back(static_cast<double>(sum));
    expected.bounds.push_back(bound_after_rounding(sum, sum_bound(count, magnitude, dtype), dtype));
  }
  return expected;
}

/// Output m is Σ h[m · down − j · up] · x[j].
Expected upfirdn(const Tensors& inputs, int64_t up, int64_t down, int64_t outputs, Random& random) {
  const std::vector<double> x = inputs[0].values();
  const std::vector<double> h = inputs[1].values();
  const int64_t terms = std::min((std::ssize(h) + up - 1) / up, std::ssize(x));
  return sums_at(positions_to_check({outputs}, terms, random), terms, inputs[0].spec().dtype,
                 [&](int64_t m, const auto& add) {
                   const int64_t newest = std::min(m * down / up, std::ssize(x) - 1);
                   for (int64_t j = newest; j >= 0 && m * down - j * up < std::ssize(h); --j)
                     add(h[m * down - j * up], x[j]);
                 });
}

// biquad

Signature biquad_signature(const Case& keys) {
  const BiquadCase c(keys);
  const double steps = product({c.n, c.channels, c.sections});
  return {.inputs = {{"x", keys.dtype(), {c.channels, c.n}},
                     {"sos", keys.dtype(), {c.sections, 6}, true}},
          .output = {"out", keys.dtype(), {c.channels, c.n}},
          .flops = 9 * steps,
          .nominal_seconds = 1.5e-9 * steps};
}

/// Butterworth at 1 kHz of 48, by the bilinear transform.
void fill_butterworth(const Case& keys, Tensors& inputs, Random& /*random*/) {
  const int64_t sections = BiquadCase(keys).sections;
  const double k = std::tan(kPi * 1000 / 48000);
  for (int64_t section = 0; section < sections; ++section) {
    const double damping = 2 * std::cos(kPi * (2 * section + 1) / (4 * sections));
    const double a0 = 1 + damping * k + k * k;
    const std::array row = {k * k, 2 * k * k, k * k, a0, 2 * (k * k - 1), 1 - damping * k + k * k};
    for (int i = 0; i < 6; ++i) inputs[1].set(6 * section + i, row[i] / a0);
  }
}

template <class Real, class T>
std::vector<Real> sosfilt(std::span<const T> sos, std::span<const T> x) {
  std::vector<Real> y(x.begin(), x.end());
  for (; !sos.empty(); sos = sos.subspan(6)) {
    std::array<Real, 6> c;
    for (int i = 0; i < 6; ++i) c[i] = Real{sos[i]} / sos[3];
    Real first = 0;
    Real second = 0;
    for (Real& sample : y) {
      const Real in = sample;
      sample = c[0] * in + first;
      first = c[1] * in - c[4] * sample + second;
      second = c[2] * in - c[5] * sample;
    }
  }
  return y;
}

/// How much a recursion amplifies rounding depends on its poles, so the bound is a multiple of the
/// error of the plain recursion in the case's own type. Other forms differ from it by a few times.
template <class T>
Expected biquad_reference(const BiquadCase& c, const Tensors& inputs, Random& random) {
  const std::span sos(inputs[1].data<const T>(), 6 * c.sections);
  Expected expected;
  long double error = 0;
  long double energy = std::numeric_limits<long double>::min();
  for (const int64_t channel : rows_to_check(c.channels, c.n * c.sections, random)) {
    const std::span x(inputs[0].data<const T>() + channel * c.n, c.n);
    const auto exact = sosfilt<Wider<T>>(sos, x);
    const auto plain = sosfilt<T>(sos, x);
    for (int64_t i = 0; i < c.n; ++i) {
      expected.positions.push_back(channel * c.n + i);
      expected.values.push_back(static_cast<double>(exact[i]));
      error += (plain[i] - exact[i]) * (plain[i] - exact[i]);
      energy += exact[i] * exact[i];
    }
  }
  expected.norm_bound = 6 * std::sqrt(error / energy) +
                        16 * std::sqrt(c.sections) * unit_roundoff(kernels::dtype_of<T>());
  return expected;
}

const Registration kBiquad({
    .op = "biquad",
    .family = "dsp",
    .summary = "a streaming cascade of second-order sections: SciPy's sosfilt",
    .keys = {Key::size("n"), Key::size("sections").otherwise("1"),
             Key::size("channels").otherwise("1"), block_key(), dtype_key()},
    .signature = biquad_signature,
    .fill = fill_butterworth,
    .reference =
        [](const Case& keys, const Tensors& inputs, Random& random) {
          return visit_real(keys.dtype(), [&]<class T>(T) {
            return biquad_reference<T>(BiquadCase(keys), inputs, random);
          });
        },
    .draw =
        [](Random& random) {
          const int64_t n = random.size(64, 1 << 21);
          return drawn(random, {{"n", n},
                                {"sections", random.size(1, 16)},
                                {"channels",
                                 random.chance(0.5) ? random.between(1, 2) : random.size(3, 128)},
                                {"block", draw_block(random, n)}});
        },
});

// fir and fftconv

Signature fir_signature(const Case& keys) {
  const FirCase c(keys);
  const bool streams = keys.has("block");
  // fftconv counts two real transforms and a product, at the filter's length or the signal's.
  const double flops = streams ? 2.0 * product({c.n, c.taps})
                               : c.outputs * (3 + 5 * std::log2(2 * std::min(c.n, c.taps)));
  return {.inputs = {{"x", keys.dtype(), {c.n}}, {"h", keys.dtype(), {c.taps}, true}},
          .output = {"out", keys.dtype(), {c.outputs}},
          .flops = flops,
          .nominal_seconds = flops / 20e9};
}

/// Transforms spread their error over all outputs, and a sequential sum's grows as √taps.
Expected fir_reference(const Case& keys, const Tensors& inputs, Random& random) {
  const FirCase c(keys);
  Expected expected = upfirdn(inputs, 1, 1, c.outputs, random);
  expected.bounds.clear();
  const double unused_taps = std::sqrt(1 + static_cast<double>(c.taps) / c.outputs);
  expected.norm_bound = 2 * unused_taps * fft_norm_bound(4 * c.taps, keys.dtype()) +
                        std::sqrt(std::min(c.n, c.taps)) * unit_roundoff(keys.dtype());
  return expected;
}

const Registration kFir({
    .op = "fir",
    .family = "dsp",
    .summary = "a streaming FIR filter",
    .keys = {Key::size("n"), Key::size("taps"), block_key(), dtype_key()},
    .signature = fir_signature,
    .reference = fir_reference,
    .draw =
        [](Random& random) {
          const int64_t n = random.size(64, 1 << 21);
          return drawn(random, {{"n", n},
                                {"taps", random.size(2, std::min<int64_t>(n, 8192))},
                                {"block", draw_block(random, n)}});
        },
});

const Registration kFftconv({
    .op = "fftconv",
    .family = "dsp",
    .summary = "the full convolution of a signal with a long filter",
    .keys = {Key::size("n"), Key::size("taps"), dtype_key()},
    .signature = fir_signature,
    .reference = fir_reference,
    .draw =
        [](Random& random) {
          const int64_t n = random.size(128, 1 << 21);
          return drawn(random,
                       {{"n", n}, {"taps", random.size(16, std::min<int64_t>(n, 1 << 17))}});
        },
});

// stft

Signature stft_signature(const Case& keys) {
  const StftCase c(keys);
  kernels::require(c.window <= c.n, "window (", c.window, ") is longer than the signal (n = ", c.n,
                   ")");
  const double flops = product({c.frames, c.window}) * (1 + 2.5 * std::log2(c.window));
  return {.inputs = {{"x", keys.dtype(), {c.n}}},
          .output = {"out", keys.dtype(), {c.frames, c.bins, 2}},
          .flops = flops,
          .nominal_seconds = flops / (largest_prime_factor(c.window) > 13 ? 4e9 : 20e9)};
}

template <class Real>
Expected stft_reference(const StftCase& c, const Tensor& x, Random& random) {
  const Fourier<Real> transform(c.window);
  const std::vector<Real> window = c.hann<Real>();
  std::vector<std::complex<Real>> frame(c.window);
  Expected expected{.norm_bound = fft_norm_bound(2 * c.window, x.spec().dtype)};
  for (const int64_t index : rows_to_check(c.frames, c.window * std::log2(2 * c.window), random)) {
    for (int64_t i = 0; i < c.window; ++i) frame[i] = window[i] * x[index * c.hop + i];
    const auto bins = transform(frame.data());
    for (int64_t i = 0; i < 2 * c.bins; ++i) {
      expected.positions.push_back(2 * index * c.bins + i);
      expected.values.push_back(i % 2 == 0 ? bins[i / 2].real() : bins[i / 2].imag());
    }
  }
  return expected;
}

const Registration kStft({
    .op = "stft",
    .family = "dsp",
    .summary = "the spectra of frames under a periodic Hann window",
    .keys = {Key::size("n"), Key::size("window"), Key::size("hop"), dtype_key()},
    .signature = stft_signature,
    .reference =
        [](const Case& keys, const Tensors& inputs, Random& random) {
          return visit_real(keys.dtype(), [&]<class T>(T) {
            return stft_reference<Wider<T>>(StftCase(keys), inputs[0], random);
          });
        },
    .draw =
        [](Random& random) {
          int64_t window = random.size(16, 16384);
          if (random.chance(0.4)) window = std::bit_floor(static_cast<uint64_t>(window));
          return drawn(random, {{"n", random.size(window, 1 << 21)},
                                {"window", window},
                                {"hop", random.size(window / 16, window)}});
        },
});

// resample

Signature resample_signature(const Case& keys) {
  const ResampleCase c(keys);
  product({c.n, c.up, 4});
  const double flops = 2.0 * c.outputs() * c.taps / c.up;
  return {.inputs = {{"x", keys.dtype(), {c.n}}, {"h", keys.dtype(), {c.taps}, true}},
          .output = {"out", keys.dtype(), {c.outputs()}},
          .flops = flops,
          .nominal_seconds = flops / 10e9 + 2e-9 * c.outputs()};
}

/// A sinc that cuts off at the lower rate's Nyquist frequency, with gain `up`, under a Hann window.
void fill_sinc(const Case& keys, Tensors& inputs, Random& /*random*/) {
  const ResampleCase c(keys);
  const double band = 1.0 / std::max(c.up, c.down);
  for (int64_t i = 0; i < c.taps; ++i) {
    const double angle = kPi * band * (i - (c.taps - 1) / 2.0);
    const double window = std::pow(std::sin(kPi * (i + 1) / (c.taps + 1)), 2);
    inputs[1].set(i, c.up * band * window * (angle == 0 ? 1 : std::sin(angle) / angle));
  }
}

const Registration kResample({
    .op = "resample",
    .family = "dsp",
    .summary = "polyphase resampling by up/down: SciPy's upfirdn",
    .keys = {Key::size("n"), Key::size("up"), Key::size("down"),
             Key::size("taps").otherwise(
                 "32*up", [](const Case& c) { return std::to_string(32 * c.integer("up")); }),
             dtype_key()},
    .signature = resample_signature,
    .fill = fill_sinc,
    .reference =
        [](const Case& keys, const Tensors& inputs, Random& random) {
          const ResampleCase c(keys);
          return upfirdn(inputs, c.up, c.down, c.outputs(), random);
        },
    .draw =
        [](Random& random) {
          const int64_t up = random.size(1, 320);
          return drawn(random,
                       {{"n", random.size(64, 1 << 21)},
                        {"up", up},
                        {"down", random.size(1, 320)},
                        {"taps", random.chance(0.4) ? 32 * up : random.size(4 * up, 128 * up)}});
        },
});

// filter2d

Signature filter2d_signature(const Case& keys) {
  const Filter2dCase c(keys);
  const double flops = 2.0 * product({c.h, c.w, c.k, c.k});
  return {.inputs = {{"x", keys.dtype(), {c.h, c.w}}, {"weight", keys.dtype(), {c.k, c.k}, true}},
          .output = {"out", keys.dtype(), {c.h, c.w}},
          .flops = flops,
          .nominal_seconds = flops / 30e9};
}

/// σ = 1, summing to 1. Weights far below rounding are zero, so that none is subnormal.
void fill_gaussian(const Case& keys, Tensors& inputs, Random& /*random*/) {
  const int64_t k = Filter2dCase(keys).k;
  const auto bell = [&](int64_t i) { return std::exp(-std::pow(i - (k - 1) / 2.0, 2) / 2); };
  double sum = 0;
  for (int64_t i = 0; i < k; ++i) sum += bell(i);
  for (int64_t i = 0; i < k * k; ++i) {
    const double weight = bell(i / k) * bell(i % k) / (sum * sum);
    inputs[1].set(i, weight < 1e-24 ? 0 : weight);
  }
}

Expected filter2d_reference(const Case& keys, const Tensors& inputs, Random& random) {
  const Filter2dCase c(keys);
  const std::vector<double> x = inputs[0].values();
  const std::vector<double> weights = inputs[1].values();
  return sums_at(positions_to_check({c.h, c.w}, c.k * c.k, random), c.k * c.k, keys.dtype(),
                 [&](int64_t position, const auto& add) {
                   const int64_t top = position / c.w - c.k / 2;
                   const int64_t left = position % c.w - c.k / 2;
                   for (int64_t row = std::max<int64_t>(top, 0); row < std::min(top + c.k, c.h);
                        ++row) {
                     for (int64_t column = std::max<int64_t>(left, 0);
                          column < std::min(left + c.k, c.w); ++column)
                       add(weights[(row - top) * c.k + column - left], x[row * c.w + column]);
                   }
                 });
}

const Registration kFilter2d({
    .op = "filter2d",
    .family = "dsp",
    .summary = "cross-correlation of an image with k x k weights, padded with zeros",
    .keys = {Key::size("h"), Key::size("w"), Key::size("k"), dtype_key()},
    .signature = filter2d_signature,
    .fill = fill_gaussian,
    .reference = filter2d_reference,
    .draw =
        [](Random& random) {
          return drawn(random, {{"h", random.size(8, 4096)},
                                {"w", random.size(8, 4096)},
                                {"k", random.size(2, 21)}});
        },
});

}  // namespace
}  // namespace bench
