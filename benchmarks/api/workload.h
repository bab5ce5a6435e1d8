// What defines an operation, once, for the tests, the benchmarks and every back end.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/api/case.h"
#include "benchmarks/api/random.h"
#include "benchmarks/api/tensor.h"

namespace bench {

/// A key of an operation: its name, the values that it takes and its default.
struct Key {
  enum class Kind { integer, bits, real, choice, shape, axes };

  std::string name;
  Kind kind;
  /// The least integer, or the least entry of a shape or an axis list.
  int64_t least = 0;
  /// A choice's values, or the words that an axis list takes in place of numbers.
  std::vector<std::string> words = {};
  /// The default's text, given the keys declared earlier. Unset for a required key.
  std::function<std::string(const Case&)> fallback = {};
  /// The default as `--list_workloads` shows it.
  std::string shown_default = {};

  /// An integer of at least `least`.
  static Key size(std::string name, int64_t least = 1);
  /// 0 or 1; 0 by default.
  static Key flag(std::string name);
  /// An unsigned 64-bit integer.
  static Key bits(std::string name);
  /// A finite real number.
  static Key real(std::string name);
  static Key choice(std::string name, std::vector<std::string> words);
  /// `10x1024x128`.
  static Key shape(std::string name);
  /// `0_2_1`, or one of `words`.
  static Key axes(std::string name, std::vector<std::string> words = {});
  /// `act`; none by default.
  static Key activation();
  /// `dtype`; f32 by default. It is declared last.
  static Key dtype(const std::vector<DType>& dtypes);

  /// This `dtype` key, taking `tf32` too.
  Key or_tf32() &&;
  /// This key, with a fixed default.
  Key otherwise(const std::string& value) &&;
  /// This key, with a default that follows from earlier keys.
  Key otherwise(std::string shown, std::function<std::string(const Case&)> derive) &&;
};

/// What follows from a case's keys.
struct Signature {
  std::vector<TensorSpec> inputs;
  TensorSpec output;
  /// The textbook count; 0 for an operation that only moves or compares data.
  double flops = 0;
  /// Roughly one fast core's time, where it is far above FLOPs at 100 G/s and bytes at 10 GB/s.
  /// It only sizes random cases.
  double nominal_seconds = 0;
};

/// The reference's result, and how far any back end may be from it.
struct Expected {
  /// The row-major positions that were computed; empty for all of them.
  std::vector<int64_t> positions = {};
  /// A NaN or an infinity must be matched by the same.
  std::vector<double> values = {};
  /// The absolute error allowed at each value. Empty, with no `norm_bound`, means exact.
  std::vector<double> bounds = {};
  /// If positive, the error's Euclidean norm is at most this share of the values' norm, and no one
  /// error exceeds 16 times this share of the larger of its value and their root mean square.
  double norm_bound = 0;
  /// For an output that can't be judged value by value: returns what is wrong, or nothing.
  std::function<std::string(const Tensor& output)> judge = {};
};

struct Workload {
  std::string op;
  /// The name of its case list, and of its line in the summary.
  std::string family;
  /// One line for `--list_workloads`.
  std::string summary;
  std::vector<Key> keys;

  /// Refuses an impossible case, with kernels::require and a message that names the keys. Each
  /// size is below 2^40 and a shape's product too; multiply several with `product`.
  std::function<Signature(const Case&)> signature;

  /// Overwrites the inputs that should not be uniform in [−1, 1), as they are on entry. Optional.
  std::function<void(const Case&, Tensors& inputs, Random&)> fill = {};

  /// The plainest code, in higher precision. The inputs may be a user's own.
  std::function<Expected(const Case&, const Tensors& inputs, Random&)> reference;

  /// Draws every key, as `m:3/n:70/k:9`, with sizes log-uniform over the whole useful range. The
  /// harness discards draws that are invalid or whose work is not what it wants.
  std::function<std::string(Random&)> draw;
};

/// A constant of this type, at namespace scope, adds a workload.
struct Registration {
  explicit Registration(Workload workload);
};

/// All workloads, ordered by family and operation.
const std::vector<const Workload*>& workloads();

/// The product of sizes; refuses the case if it overflows.
int64_t product(std::initializer_list<int64_t> sizes);

/// Half the distance from 1 to the next value of a floating type.
double unit_roundoff(DType dtype);

/// The unit roundoff of the type that `dtype` accumulates in: f64's or f32's.
double accumulator_roundoff(DType dtype);

/// The most that storing `value`, already off by `error`, as `dtype` leaves it off by.
double bound_after_rounding(double value, double error, DType dtype);

/// The error allowed in a sum of `terms` products whose magnitudes add up to `magnitude`:
/// (√terms + 2) · u · magnitude.
double sum_bound(int64_t terms, double magnitude, DType dtype);

/// The further error allowed in that sum if the factors are rounded or truncated to TF32, from the
/// sums of the products, of their magnitudes and of their squares.
double tf32_bound(double sum, double magnitude, double squares);

/// Which elements of an output to compute, if each costs `cost` multiply-adds: all of them if that
/// takes a moment, and otherwise a seeded sample with the corners and edges. Ascending.
std::vector<int64_t> positions_to_check(const Shape& shape, double cost, Random& random);

/// act(value), and the error allowed in it if `value` is off by `error`, before rounding to
/// `dtype`.
struct Bounded {
  double value;
  double error;
};
Bounded activate(Activation activation, Bounded input, DType dtype);

}  // namespace bench
