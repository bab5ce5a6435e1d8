#include "kernels/vulkan/fft.h"

#include <optional>

#include "kernels/fft/checks.h"
#include "kernels/fft/passes.h"

namespace kernels::vulkan {
namespace {

using Complex = std::complex<float>;
using kernels::fft::has_small_factors;
using kernels::fft::Roots;

/// How an array stands for complex points, as the shader numbers them. `half_spectrum` has the
/// lower bins of a real signal's. `folded` links a real transform with one of half its length.
enum class Form { complex, real, half_spectrum, folded };

/// The array that a pass reads or writes.
struct End {
  /// Of its axis.
  int64_t length;
  Form form = Form::complex;
  bool conjugates = false;
  /// A factor for each point.
  std::optional<Operand> factors = {};
};

/// Forward transforms of `points` along the middle axis of [outer][…][inner]. An inverse one
/// conjugates at both ends.
struct Transform {
  int64_t outer, points, inner;
  End in, out;
};

/// Adds launches, each reading what the one before wrote.
class Builder {
 public:
  Builder(Plan& plan, const DeviceInfo& device) : plan_(plan), device_(device) {}

  void add_complex(const Transform& transform) {
    if (has_small_factors(transform.points)) return add_passes(transform, transform.points);
    // Conjugates between the two forward transforms, and after them, make the second an inverse.
    const kernels::fft::ChirpConvolution convolution(transform.points);
    const End padded = {convolution.padded};
    Transform first = {transform.outer, transform.points, transform.inner, transform.in, padded};
    first.in.factors = chirp_table(transform.points, false);
    first.out.factors = table(convolution.spectrum<float>());
    first.out.conjugates = true;
    add_passes(first, padded.length);
    Transform second = {transform.outer, padded.length, transform.inner, padded, transform.out};
    second.out.factors = chirp_table(transform.points, true);
    second.out.conjugates = !transform.out.conjugates;
    add_passes(second, padded.length);
  }

  void add_real(int64_t rows, int64_t length, bool inverse) {
    const int64_t half = length / 2;
    const End reals = {length, Form::real};
    if (length % 2 == 1) {
      return add_complex(
          inverse ? Transform{rows, length, 1, {half + 1, Form::half_spectrum, true}, reals}
                  : Transform{rows, length, 1, reals, {half + 1}});
    }
    // Pairs of reals are taken as complex values.
    folds_ = long_roots(length);
    if (inverse) {
      add_complex({rows, half, 1, {half + 1, Form::folded, true}, {half, Form::complex, true}});
    } else if (half <= plan_.tuning.tile && has_small_factors(half)) {
      add_complex({rows, half, 1, {half}, {half + 1, Form::folded}});
    } else {
      add_complex({rows, half, 1, {half}, {half}});
      add_pass({rows, half + 1, 1, {half, Form::folded}, {half + 1}}, 1, half + 1, 1);
    }
  }

  /// Leads the data from `in` to `out`, through two scratch arrays in turn.
  void connect(Operand in, Operand out) {
    const size_t last = plan_.launches.size() - 1;
    std::array<int64_t, 2> bytes{};
    for (size_t index = 0; index < last; ++index)
      bytes[index % 2] = std::max(bytes[index % 2], written_bytes_[index]);
    const std::array scratch = {last > 0 ? plan_.scratch(bytes[0]) : in,
                                last > 1 ? plan_.scratch(bytes[1]) : in};
    for (size_t index = 0; index <= last; ++index) {
      plan_.launches[index].operands[0] = index == 0 ? in : scratch[(index - 1) % 2];
      plan_.launches[index].operands[1] = index == last ? out : scratch[index % 2];
    }
  }

 private:
  Operand table(std::span<const Complex> values) { return plan_.table(std::as_bytes(values)); }

  Operand chirp_table(int64_t length, bool inverse) {
    const auto chirp = kernels::fft::chirp<float>(length, inverse);
    return table({chirp.data(), static_cast<size_t>(length)});
  }

  /// Roots 0 to `fine` − 1 of `length`, then every `fine`th.
  Operand roots(int64_t length, int64_t fine) {
    const Roots<float> root(length, false);
    std::vector<Complex> values(fine);
    for (int64_t k = 0; k < fine; ++k) values[k] = root(k);
    for (int64_t k = 0; k < length; k += fine) values.push_back(root(k));
    return table(values);
  }

  /// For the shader's `long_root`.
  Operand long_roots(int64_t length) { return roots(length, 1024); }

  /// The transform's points, and zeros up to `length`.
  void add_passes(const Transform& transform, int64_t length) {
    // Lines that aren't contiguous are taken four or more side by side, for 32 bytes of memory.
    const int64_t tile = plan_.tuning.tile;
    const auto passes =
        kernels::fft::passes_of(length, transform.inner == 1 && length <= tile ? tile : tile / 4);
    int64_t done = 1;
    for (const int64_t pass : passes) {
      Transform step = transform;
      if (done > 1) step = {transform.outer, length, transform.inner, {length}, transform.out};
      if (done * pass < length) step.out = {length};
      add_pass(step, pass, length / pass, done);
      done *= pass;
    }
  }

  void add_pass(const Transform& step, int64_t length, int64_t span, int64_t done) {
    require_32_bits(2.0 * step.outer * (span * length + 1) * step.inner, "the size of a transform");
    const int64_t lines = step.outer * span * step.inner;
    // Contiguous lines need only enough for 64 threads, and others as many as give whole cache
    // lines; small workgroups hide each other's barriers.
    const int64_t wanted = std::max<int64_t>(512 / length, span * step.inner > 1 ? 16 : 1);
    const int64_t lines_each =
        std::bit_floor<uint64_t>(std::min({wanted, lines, plan_.tuning.tile / length}));
    const int64_t points = lines_each * length;
    const int64_t workgroup =
        std::min<int64_t>(round_up(ceil_div(points, 8), 32), std::min(device_.max_workgroup, 512));
    const std::vector<int> radices = kernels::fft::radices_of(length);
    int64_t packed = 0;
    int64_t held = 0;
    for (size_t stage = 0; stage < radices.size(); ++stage) {
      packed |= radices[stage] << 4 * stage;
      held = std::max(held, ceil_div(points / radices[stage], workgroup) * radices[stage]);
    }
    const Operand own = roots(length, length);
    plan_.launches.push_back(
        {.shader = "fft_pass",
         .groups = ceil_div(lines, lines_each),
         .workgroup = static_cast<int>(workgroup),
         .constants = {length, lines_each, packed, radices.size(), held, span, done, step.inner,
                       step.in.form, step.in.length, step.points, step.in.conjugates,
                       step.in.factors.has_value(), step.out.form, step.out.length,
                       step.out.conjugates, step.out.factors.has_value()},
         .operands = {own, own, own, done > 1 ? long_roots(done * length) : own,
                      folds_.value_or(own), step.in.factors.value_or(own),
                      step.out.factors.value_or(own)},
         .parameters = {lines},
         .shared_bytes = 8 * lines_each * ((length + length / 16) | 1)});
    written_bytes_.push_back(8 * step.outer * step.out.length * step.inner);
  }

  Plan& plan_;
  const DeviceInfo& device_;
  std::optional<Operand> folds_;
  std::vector<int64_t> written_bytes_;
};

Plan plan_fft(const Shape& shape, FftKind kind, int64_t batch, const DeviceInfo& device,
              const Tuning& tuning) {
  require(tuning.tile == 0 || (tuning.tile >= 128 && tuning.tile <= 4096), "vulkan fft: tile is ",
          tuning.tile, "; it must be from 128 to 4096");
  require_32_bits(2.0 * batch * shape.elements(), "the size of a transform");
  // A point takes 8 bytes, and the gaps one more.
  Plan plan{
      .tuning = {.tile = tuning.tile > 0 ? tuning.tile : std::min(device.shared_bytes / 9, 4096)}};
  const bool real = kernels::fft::is_real(kind);
  const bool inverse = kind == FftKind::inverse || kind == FftKind::real_inverse;
  Shape bins = shape;
  if (real) bins[shape.rank() - 1] = shape.back() / 2 + 1;
  const int64_t bin_bytes = 8 * batch * bins.elements();
  const int64_t signal_bytes = real ? 4 * batch * shape.elements() : bin_bytes;
  const Operand in = plan.argument("in", inverse ? bin_bytes : signal_bytes);
  const Operand out = plan.argument("out", inverse ? signal_bytes : bin_bytes);

  Builder builder(plan, device);
  const int64_t rows = batch * shape.elements() / shape.back();
  if (kind == FftKind::real_forward) builder.add_real(rows, shape.back(), false);
  for (int axis = 0; axis < shape.rank() - (real ? 1 : 0); ++axis) {
    const int64_t inner = bins.row_major_strides()[axis];
    const End end = {bins[axis], Form::complex, inverse};
    builder.add_complex(
        {batch * bins.elements() / bins[axis] / inner, bins[axis], inner, end, end});
  }
  if (kind == FftKind::real_inverse) builder.add_real(rows, shape.back(), true);
  builder.connect(in, out);
  return plan;
}

}  // namespace

Recipe fft(const Shape& shape, FftKind kind, int64_t batch) {
  const Shape axes = kernels::fft::squeezed(shape, kind, batch);
  std::string name = kernels::fft::is_real(kind) ? "fft/real" : "fft/complex";
  for (const int64_t size : axes) name += "/" + std::to_string(size);
  return {name,
          batch,
          std::bind_front(plan_fft, axes, kind, batch),
          {{.tile = 512}, {.tile = 1024}, {.tile = 2048}, {.tile = 4096}}};
}

}  // namespace kernels::vulkan
