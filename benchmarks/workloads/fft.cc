#include "benchmarks/workloads/fft.h"

#include <cmath>
#include <format>

#include "benchmarks/workloads/fourier.h"

namespace bench {
namespace {

using Kind = FftCase::Kind;

TensorSpec tensor(const FftCase& c, const std::string& name, bool real) {
  Shape shape{c.batch};
  for (const int64_t size : real ? c.shape : c.spectrum()) shape.push_back(size);
  if (!real) shape.push_back(2);
  return {name, c.dtype, shape};
}

bool is_smooth(int64_t size) { return largest_prime_factor(size) <= 13; }

Signature signature(const Case& keys) {
  const FftCase c(keys);
  kernels::require(c.shape.rank() <= 3, "shape has ", c.shape.rank(), " axes; fft takes 1 to 3");
  kernels::require(c.kind == Kind::c2c || !keys.flag("inverse"), "inverse goes with kind c2c only");
  const double points = product({c.batch, c.shape.elements(), 16}) / 16.0;
  const double flops = (c.kind == Kind::c2c ? 5 : 2.5) * points * std::log2(c.shape.elements());
  // Libraries take some five times as long on a large prime factor.
  const double rate = std::ranges::all_of(c.shape, is_smooth) ? 30e9 : 6e9;
  return {.inputs = {tensor(c, "x", c.kind == Kind::r2c)},
          .output = tensor(c, "out", c.kind == Kind::c2r),
          .flops = flops,
          .nominal_seconds = flops / rate};
}

/// Forward transforms along the axes of a row-major array.
template <class Real>
class Axes {
 public:
  explicit Axes(const Shape& shape) : shape_(shape) {
    for (const int64_t size : shape) transforms_.emplace_back(size);
  }

  void operator()(std::vector<std::complex<Real>>& x) const {
    const Shape strides = shape_.row_major_strides();
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      const int64_t stride = strides[axis];
      for (int64_t line = 0; line < std::ssize(x) / shape_[axis]; ++line) {
        std::complex<Real>* first = &x[line / stride * stride * shape_[axis] + line % stride];
        const auto bins = transforms_[axis](first, stride);
        for (int64_t k = 0; k < shape_[axis]; ++k) first[k * stride] = bins[k];
      }
    }
  }

 private:
  Shape shape_;
  std::vector<Fourier<Real>> transforms_;
};

/// The row whose indexes, on all axes but the last, are the negatives of this row's.
int64_t mirror_row(const Shape& shape, int64_t row) {
  const int64_t middle = shape.rank() > 1 ? shape[shape.rank() - 2] : 1;
  const int64_t first = shape.rank() > 2 ? shape[0] : 1;
  return (first - row / middle) % first * middle + (middle - row % middle) % middle;
}

/// Where a real signal's spectrum keeps a bin of the full one, and whether as its conjugate.
std::pair<int64_t, bool> kept_bin(const Shape& shape, int64_t position) {
  const int64_t last = shape.back();
  const int64_t row = position / last;
  const int64_t column = position % last;
  if (2 * column <= last) return {row * (last / 2 + 1) + column, false};
  return {mirror_row(shape, row) * (last / 2 + 1) + last - column, true};
}

/// c2r's input must be a real signal's spectrum. Uniform bins with that symmetry are one.
void fill(const Case& keys, Tensors& inputs, Random& /*random*/) {
  const FftCase c(keys);
  if (c.kind != Kind::c2r) return;
  const int64_t last = c.shape.back();
  const int64_t bins = last / 2 + 1;
  const int64_t rows = c.shape.elements() / last;
  for (int64_t line = 0; line < c.batch * rows; ++line) {
    const int64_t row = line % rows;
    const int64_t image = line - row + mirror_row(c.shape, row);
    for (const int64_t column : {int64_t{0}, last % 2 == 0 ? last / 2 : 0}) {
      const int64_t from = 2 * (line * bins + column);
      const int64_t to = 2 * (image * bins + column);
      inputs[0].set(to, inputs[0][from]);
      inputs[0].set(to + 1, from == to ? 0 : -inputs[0][from + 1]);
    }
  }
}

template <class T>
void transform_items(const FftCase& c, const T* x, const std::vector<int64_t>& items,
                     Expected& expected) {
  using Real = Wider<T>;
  const Axes<Real> transform(c.shape);
  const int64_t size = c.shape.elements();
  const int64_t last = c.shape.back();
  // The inverse transform is the conjugate of the forward transform of the conjugate.
  const Real sign = c.inverse ? -1 : 1;
  std::vector<std::complex<Real>> work(size);
  for (const int64_t item : items) {
    const T* in = x + item * c.input_size() * (c.kind == Kind::r2c ? 1 : 2);
    for (int64_t j = 0; j < size; ++j) {
      const auto [at, mirrored] = c.kind == Kind::c2r ? kept_bin(c.shape, j) : std::pair(j, false);
      work[j] = c.kind == Kind::r2c
                    ? std::complex<Real>(in[j])
                    : std::complex<Real>(in[2 * at], (mirrored ? -sign : sign) * in[2 * at + 1]);
    }
    transform(work);
    int64_t position = item * c.output_size() * (c.kind == Kind::c2r ? 1 : 2);
    const auto put = [&](Real value) {
      expected.positions.push_back(position++);
      expected.values.push_back(static_cast<double>(value));
    };
    for (int64_t k = 0; k < size; ++k) {
      if (c.kind == Kind::r2c && 2 * (k % last) > last) continue;
      put(work[k].real());
      if (c.kind != Kind::c2r) put(sign * work[k].imag());
    }
  }
}

Expected reference(const Case& keys, const Tensors& inputs, Random& random) {
  const FftCase c(keys);
  const int64_t size = c.shape.elements();
  const std::vector<int64_t> items = rows_to_check(c.batch, size * std::log2(2 * size), random);
  Expected expected{.norm_bound = fft_norm_bound(size, c.dtype)};
  visit_real(c.dtype,
             [&]<class T>(T) { transform_items(c, inputs[0].data<T>(), items, expected); });
  return expected;
}

/// Mostly any length; sometimes the power of two or the smooth length that a user pads to.
int64_t draw_length(Random& random, int64_t most) {
  int64_t length = random.size(2, most);
  const double style = random.uniform();
  if (style < 0.15) return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(length)));
  while (style < 0.3 && !is_smooth(length)) --length;
  return length;
}

std::string draw(Random& random) {
  const int rank = random.pick({1, 1, 1, 2, 2, 3});
  std::string shape;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t most = rank == 1 ? 1 << 21 : rank == 2 ? 2048 : 192;
    shape += std::format("{}{}", axis > 0 ? "x" : "", draw_length(random, most));
  }
  const int64_t batch = random.chance(0.4) ? random.size(2, 4096) : 1;
  const std::array words = {random.pick({"c2c/inverse:0", "c2c/inverse:1", "r2c", "c2r"}),
                            random.pick({"f32", "f64"})};
  return std::format("shape:{}/batch:{}/kind:{}/dtype:{}", shape, batch, words[0], words[1]);
}

const Registration kFft({
    .op = "fft",
    .family = "fft",
    .summary = "discrete Fourier transform in 1 to 3 dimensions, complex or real, unnormalised",
    .keys = {Key::shape("shape"), Key::size("batch").otherwise("1"),
             Key::choice("kind", {"c2c", "r2c", "c2r"}).otherwise("c2c"), Key::flag("inverse"),
             Key::dtype({DType::f32, DType::f64})},
    .signature = signature,
    .fill = fill,
    .reference = reference,
    .draw = draw,
});

}  // namespace
}  // namespace bench
