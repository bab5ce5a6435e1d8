// The tensor operations along axes: each line of x's view gives one result or a line of them.

#include <cmath>
#include <format>

#include "benchmarks/workloads/tensor_keys.h"

namespace bench {
namespace {

using Line = std::vector<double>;

/// Gives a line's results and their errors before rounding; an error below 0 means exact.
using LineReference =
    std::function<void(const TensorCase&, Line&, const std::function<void(Bounded)>& emit)>;

Line read_line(const TensorCase& c, const Tensor& x, int64_t index) {
  const Shape along = c.reduced_shape();
  const int64_t first = offset_of(index, c.kept_shape(), c.x.strides);
  // The innermost reduced axis is walked by its stride, which saves most divisions.
  const auto last = static_cast<int>(*std::ranges::max_element(c.axes));
  Line line(along.elements());
  for (int64_t at = 0; at < std::ssize(line);) {
    const int64_t start = first + offset_of(at, along, c.x.strides);
    for (int64_t step = 0; step < along[last]; ++step)
      line[at++] = x[start + step * c.x.strides[last]];
  }
  return line;
}

Expected each_line(const TensorCase& c, const Tensor& x, int64_t kept, double cost, Random& random,
                   const LineReference& reference) {
  constexpr int64_t kMostElements = 1 << 19;
  const int64_t length = c.reduced_shape().elements();
  std::vector<int64_t> lines = positions_to_check(c.kept_shape(), cost * length, random);
  // Of very long lines, the first, the last and a few between.
  while (lines.size() > 4 && std::ssize(lines) * length > 4 * kMostElements)
    lines.erase(lines.begin() + random.between(1, std::ssize(lines) - 2));
  const int64_t every = 1 + std::ssize(lines) * kept / kMostElements;
  const int64_t inner = kept > 1 ? c.inner() : 1;
  Expected expected;
  for (const int64_t index : lines) {
    Line line = read_line(c, x, index);
    int64_t at = -1;
    reference(c, line, [&](Bounded result) {
      ++at;
      if (at >= kept || (at % every != 0 && at + 64 < kept)) return;
      expected.positions.push_back((index / inner * kept + at) * inner + index % inner);
      expected.values.push_back(result.value);
      expected.bounds.push_back(
          result.error < 0 ? 0 : bound_after_rounding(result.value, result.error, c.dtype));
    });
  }
  return expected;
}

/// A sum, and the error that any sensible order of adding may leave in it. Errors grow with the
/// partial sums, which for mixed signs are far below Σ|x|.
class RunningSum {
 public:
  void add(double term) {
    ++terms_;
    sum_ += term;
    magnitude_ += std::abs(term);
    squares_ += term * term;
    largest_ = std::max(largest_, std::abs(static_cast<double>(sum_)));
  }

  Bounded result(DType dtype) const {
    const double by_partial_sums = sum_bound(terms_, 4 * std::sqrt(squares_) + largest_, dtype) +
                                   32 * accumulator_roundoff(dtype) * magnitude_;
    return {static_cast<double>(sum_),
            std::min(by_partial_sums, 2 * sum_bound(terms_, magnitude_, dtype))};
  }

 private:
  int64_t terms_ = 0;
  long double sum_ = 0;
  double magnitude_ = 0;
  double squares_ = 0;
  double largest_ = 0;
};

bool nan_last(double left, double right) {
  return left < right || (std::isnan(right) && !std::isnan(left));
}

double greatest_of(const Line& line) { return *std::ranges::max_element(line, nan_last); }

/// Σ e^(x − shift), and its relative error: the sum's own, and each exponential's.
Bounded total_weight(const TensorCase& c, const Line& line, double shift) {
  long double total = 0;
  for (const double x : line) total += std::exp(x - shift);
  // A running sum drops each weight that is under half its last place, always the same way. That
  // is allowed up to a fifth of TF32's rounding.
  const double u = accumulator_roundoff(c.dtype);
  const double negligible = shift + std::log(u * static_cast<double>(total));
  double dropped = 0;
  for (const double x : line) dropped += x < negligible ? std::exp(x - shift) : 0;
  const double bias = std::min(dropped / static_cast<double>(total), 1600 * u);
  return {static_cast<double>(total), 2 * sum_bound(std::ssize(line), 1, c.dtype) + 24 * u + bias};
}

Bounded log_sum(const TensorCase& c, const Line& line) {
  const double greatest = greatest_of(line);
  if (!std::isfinite(greatest)) return {greatest, 0};
  const auto [total, error] = total_weight(c, line, greatest);
  return {greatest + std::log(total),
          error + 4 * accumulator_roundoff(c.dtype) * (std::abs(greatest) + std::log(total))};
}

void softmax_line(const TensorCase& c, Line& line, const std::function<void(Bounded)>& emit) {
  const double greatest = greatest_of(line);
  const auto [total, error] = total_weight(c, line, greatest);
  for (const double x : line) {
    const double value = std::exp(x - greatest) / total;
    // The difference is rounded before it is exponentiated; weights near underflow may be dropped.
    emit({value,
          (value > 0 ? value * (error + 4 * accumulator_roundoff(c.dtype) * (greatest - x)) : 0) +
              (c.dtype == DType::f64 ? 0x1p-1020 : 0x1p-124)});
  }
}

void fill_logits(const Case& /*keys*/, Tensors& inputs, Random& random) {
  inputs[0].fill_uniform(random, -8, 8);
}

enum class Keeps { one, all, k };

struct LineWorkload {
  std::string op;
  std::string summary;
  Keeps keeps;
  LineReference reference;
  /// In multiply-adds of the reference, for each element.
  double cost = 8;
  bool logits = false;
  bool sorts = false;
};

int64_t kept_of(const TensorCase& c, Keeps keeps) {
  return keeps == Keeps::one ? 1 : keeps == Keeps::k ? c.k : c.length();
}

Signature line_signature(const LineWorkload& workload, const Case& keys) {
  const TensorCase c(keys);
  require_axes(c);
  kernels::require(workload.keeps != Keeps::k || c.k <= c.length(), "k:", c.k, " is beyond axis ",
                   c.axis(), " of shape ", c.x.shape);
  Shape shape;
  for (int axis = 0; axis < c.x.shape.rank(); ++axis) {
    if (!c.reduces(axis)) shape.push_back(c.x.shape[axis]);
    if (c.reduces(axis) && workload.keeps != Keeps::one)
      shape.push_back(kept_of(c, workload.keeps));
  }
  const auto elements = static_cast<double>(c.x.shape.elements());
  return {.inputs = {{"x", c.dtype, c.x.stored}},
          .output = {"out", workload.op == "argmax" ? DType::i64 : c.dtype, shape},
          .flops = workload.sorts ? 0 : elements,
          .nominal_seconds = workload.sorts ? elements * 5e-9 : 0};
}

std::string draw_lines(const LineWorkload& workload, Random& random) {
  const Shape shape = draw_shape(random);
  std::string text = draw_operand(random, shape);
  const auto axis = static_cast<int>(random.between(0, shape.rank() - 1));
  Shape axes;
  for (int other = 0; other < shape.rank(); ++other) {
    if (other == axis || (workload.op == "sum" && random.chance(0.3))) axes.push_back(other);
  }
  text += "axis:" +
          (workload.op == "sum" && axes.rank() == shape.rank() ? "all" : list_text(axes, '_')) +
          "/";
  if (workload.keeps == Keeps::k) text += std::format("k:{}/", random.size(1, shape[axis]));
  return text + draw_dtype(random, !workload.sorts);
}

Workload make(const LineWorkload& workload) {
  std::vector<Key> keys = {workload.op == "sum" ? Key::axes("axis", {"all"}).otherwise("all")
                                                : axis_key()};
  if (workload.keeps == Keeps::k) keys.push_back(Key::size("k"));
  return {.op = workload.op,
          .family = "tensor",
          .summary = workload.summary,
          .keys = tensor_keys(keys, !workload.sorts),
          .signature = [=](const Case& values) { return line_signature(workload, values); },
          .fill = workload.logits ? fill_logits : nullptr,
          .reference =
              [=](const Case& values, const Tensors& inputs, Random& random) {
                const TensorCase c(values);
                return each_line(c, inputs[0], kept_of(c, workload.keeps), workload.cost, random,
                                 workload.reference);
              },
          .draw = [=](Random& random) { return draw_lines(workload, random); }};
}

const Registration kSum(make({"sum", "over any set of axes", Keeps::one,
                              [](const TensorCase& c, Line& line, const auto& emit) {
                                RunningSum sum;
                                for (const double x : line) sum.add(x);
                                emit(sum.result(c.dtype));
                              }}));

const Registration kCumsum(make({"cumsum", "inclusive, along an axis", Keeps::all,
                                 [](const TensorCase& c, Line& line, const auto& emit) {
                                   RunningSum sum;
                                   for (const double x : line) {
                                     sum.add(x);
                                     emit(sum.result(c.dtype));
                                   }
                                 },
                                 30}));

const Registration kArgmax(make(
    {"argmax", "the first of the greatest along an axis; NaN is greatest", Keeps::one,
     [](const TensorCase& /*c*/, Line& line, const auto& emit) {
       emit({static_cast<double>(std::ranges::max_element(line, nan_last) - line.begin()), -1});
     }}));

const Registration kSoftmax(make({"softmax", "along an axis", Keeps::all, softmax_line, 40, true}));

const Registration kLogsumexp(make(
    {"logsumexp", "along an axis", Keeps::one,
     [](const TensorCase& c, Line& line, const auto& emit) { emit(log_sum(c, line)); }, 16, true}));

const Registration kSort(make({"sort", "ascending along an axis, NaN last", Keeps::all,
                               [](const TensorCase& /*c*/, Line& line, const auto& emit) {
                                 std::ranges::sort(line, nan_last);
                                 for (const double x : line) emit({x, -1});
                               },
                               80, false, true}));

const Registration kTopk(make({"topk", "the k greatest along an axis, descending, NaN first",
                               Keeps::k,
                               [](const TensorCase& c, Line& line, const auto& emit) {
                                 std::ranges::sort(line, nan_last);
                                 for (int64_t rank = 1; rank <= c.k; ++rank)
                                   emit({line[line.size() - rank], -1});
                               },
                               80, false, true}));

Expected cross_entropy_reference(const Case& keys, const Tensors& inputs, Random& /*random*/) {
  const TensorCase c(keys);
  RunningSum losses;
  double errors = 0;
  for (int64_t row = 0; row < c.outer(); ++row) {
    const Line line = read_line(c, inputs[0], row);
    const int64_t target = inputs[1].data<int64_t>()[row];
    kernels::require(target >= 0 && target < c.length(), "target ", target, " of row ", row,
                     " is out of range for shape ", c.x.shape);
    const auto [value, error] = log_sum(c, line);
    losses.add(value - line[target]);
    errors += error;
  }
  const auto [total, error] = losses.result(c.dtype);
  return {
      .values = {total / c.outer()},
      .bounds = {bound_after_rounding(total / c.outer(), (error + errors) / c.outer(), c.dtype)}};
}

const Registration kCrossEntropy({
    .op = "cross_entropy",
    .family = "tensor",
    .summary = "the mean loss of logits [rows,classes] and integer targets",
    .keys = tensor_keys(),
    .signature = [](const Case& keys) -> Signature {
      const TensorCase c(keys);
      kernels::require(c.x.shape.rank() == 2, "shape ", c.x.shape, " is not rows x classes");
      return {{{"x", c.dtype, c.x.stored}, {"target", DType::i64, {c.outer()}}},
              {"out", c.dtype, {}},
              1.0 * c.x.shape.elements()};
    },
    .fill =
        [](const Case& keys, Tensors& inputs, Random& random) {
          fill_logits(keys, inputs, random);
          const int64_t classes = TensorCase(keys).length();
          std::generate_n(inputs[1].data<int64_t>(), inputs[1].size(),
                          [&] { return random.between(0, classes - 1); });
        },
    .reference = cross_entropy_reference,
    .draw =
        [](Random& random) {
          const std::string operand =
              draw_operand(random, {random.size(1, 1 << 14), random.size(2, 1 << 16)});
          return operand + draw_dtype(random);
        },
});

}  // namespace
}  // namespace bench
