// Matrix multiplication: c = activation(alpha · a·b + beta · c + bias), batched.
//
// Sums of f16 and bf16 products are kept in f32 and rounded once. An element is within
// (√k + 2) · u · Σ|a·b| of the exact sum for typical data, and within k · u · Σ|a·b| for any.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernels/core/activation.h"
#include "kernels/core/dtype.h"
#include "kernels/core/execution.h"
#include "kernels/core/view.h"

namespace kernels {

/// How a batch of row-major matrices lies in memory, in elements. Dense by default.
struct MatrixStrides {
  /// From one stored row to the next: BLAS's leading dimension.
  std::optional<int64_t> row = {};
  /// From one matrix to the next. 0 uses one matrix of a or b for the whole batch.
  std::optional<int64_t> batch = {};
};

struct MatmulSpec {
  int64_t m = 0;
  int64_t n = 0;
  int64_t k = 0;
  int64_t batch = 1;
  /// Of a, b, c and the bias alike: f32, f64, f16 or bf16.
  DType dtype = DType::f32;
  /// a is stored as [k,m] rather than [m,k].
  bool transpose_a = false;
  /// b is stored as [n,k] rather than [k,n].
  bool transpose_b = false;
  /// Whether each call brings a bias of n elements, added to every row.
  bool bias = false;
  Activation activation = Activation::none;
  double alpha = 1;
  /// At 0, c is not read and may hold anything.
  double beta = 0;
  MatrixStrides a_strides = {};
  MatrixStrides b_strides = {};
  MatrixStrides c_strides = {};
  /// Whether a GPU's tensor cores may round f32 factors to 11 bits. A CPU never does.
  bool allow_tf32 = false;
};

/// A planned product. It owns its scratch memory, so calls allocate nothing and one plan serves
/// one call at a time. c must not overlap a, b or the bias.
class Matmul {
 public:
  explicit Matmul(const MatmulSpec& spec, Execution execution = {});

  /// For a b that doesn't change, such as weights: keeps a packed copy, and calls ignore their b.
  /// `constant_b` holds elements of `spec.dtype`.
  Matmul(const MatmulSpec& spec, const void* constant_b, Execution execution = {});

  Matmul(Matmul&&) noexcept;
  Matmul& operator=(Matmul&&) noexcept;
  ~Matmul();

  /// Checks the type and the lengths, then multiplies: `plan.run<float>(a, b, c)`.
  template <class T>
  void run(std::span<const T> a, std::span<const T> b, std::span<T> c,
           std::span<const T> bias = {}) {
    check(dtype_of<T>(), std::ssize(a), std::ssize(b), std::ssize(c), std::ssize(bias));
    run_unchecked(a.data(), b.data(), c.data(), bias.data());
  }

  /// The same for arrays that the caller knows to match the spec.
  void run_unchecked(const void* a, const void* b, void* c, const void* bias = nullptr);

  /// The name of the method chosen, such as `packed` or `dot`.
  std::string path() const;

  /// Bytes of working memory, a packed constant b apart.
  int64_t scratch_bytes() const;

 private:
  void check(DType dtype, int64_t a_size, int64_t b_size, int64_t c_size, int64_t bias_size) const;

  struct State;
  std::unique_ptr<State> state_;
};

struct MatmulOptions {
  /// A contiguous vector of n elements.
  std::optional<ConstView> bias = {};
  Activation activation = Activation::none;
  double alpha = 1;
  double beta = 0;
};

/// Plans and multiplies once: a [m,k] by b [k,n] into c [m,n], each with an optional leading batch
/// axis; an a or b without one serves the whole batch. Each matrix must have one axis of stride 1
/// (c's being the last), so `permuted` views give the transposed products.
void matmul(const ConstView& a, const ConstView& b, const View& c,
            const MatmulOptions& options = {}, Execution execution = {});

}  // namespace kernels
