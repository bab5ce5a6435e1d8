// Softmax attention and linear attention. Neither needs memory that grows with the sequence.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernels/core/dtype.h"
#include "kernels/core/execution.h"

namespace kernels {

/// q and the output are dense [batch, heads, queries, head_size] arrays, and k and v dense
/// [batch, kv_heads, keys, head_size] ones.
struct AttentionSpec {
  int64_t batch = 1;
  int64_t heads = 1;
  /// Head i reads KV head i / (heads / kv_heads). By default there is one for each head.
  std::optional<int64_t> kv_heads = {};
  /// By default as many as there are keys.
  std::optional<int64_t> queries = {};
  int64_t keys = 0;
  int64_t head_size = 0;
  /// f32, f16 or bf16. Sums are kept in f32; with bf16 the weights may be rounded to it.
  DType dtype = DType::f32;
  /// Query p sees the keys up to p + keys − queries. One that sees none gives zeros, and nothing
  /// that a query doesn't see affects it, not even a NaN.
  bool causal = false;
  /// Of the logits; positive. By default 1 / √head_size.
  std::optional<float> scale = {};
};

/// With vectors across the queries, for many of them; or along the head, for few.
enum class AttentionMethod : int32_t { flash, decode };

/// softmax(scale · q·kᵀ)·v. The plan owns its scratch memory, so calls allocate nothing and one
/// plan serves one call at a time. The output must not overlap an input.
class Attention {
 public:
  explicit Attention(const AttentionSpec& spec, Execution execution = {});
  /// By this method, whether or not it is the faster.
  Attention(const AttentionSpec& spec, AttentionMethod method, Execution execution = {});

  Attention(Attention&&) noexcept;
  Attention& operator=(Attention&&) noexcept;
  ~Attention();

  /// Checks the type and the lengths, then attends: `plan.run<float>(q, k, v, out)`. For a cache
  /// that is still filling, `used_keys` says how many of each head's keys count.
  template <class T>
  void run(std::span<const T> q, std::span<const T> k, std::span<const T> v, std::span<T> out,
           std::optional<int64_t> used_keys = {}) {
    check(dtype_of<T>(), std::ssize(q), std::ssize(k), std::ssize(v), std::ssize(out));
    run_unchecked(q.data(), k.data(), v.data(), out.data(), used_keys);
  }

  /// The same for arrays that the caller knows to match the spec.
  void run_unchecked(const void* q, const void* k, const void* v, void* out,
                     std::optional<int64_t> used_keys = {});

  /// `flash` or `decode`, and how the keys are split over threads.
  std::string path() const;
  int64_t scratch_bytes() const;

 private:
  void check(DType dtype, int64_t q, int64_t k, int64_t v, int64_t out) const;

  class State;
  std::unique_ptr<State> state_;
};

/// q, k, v and the output are all dense [batch, heads, length, head_size] arrays.
struct LinearAttentionSpec {
  int64_t batch = 1;
  int64_t heads = 1;
  int64_t length = 0;
  int64_t head_size = 0;
  /// f32, f16 or bf16. The arithmetic is f32.
  DType dtype = DType::f32;
  /// Row i sums over j ≤ i, and later rows don't affect it, not even a NaN.
  bool causal = false;
};

/// With φ = elu + 1, row i is φ(qᵢ)·Σφ(kⱼ)vⱼᵀ / φ(qᵢ)·Σφ(kⱼ), in time linear in the length. φ is 0
/// below −86, and a row whose denominator underflows is zeros. It is used as Attention is.
class LinearAttention {
 public:
  explicit LinearAttention(const LinearAttentionSpec& spec, Execution execution = {});

  LinearAttention(LinearAttention&&) noexcept;
  LinearAttention& operator=(LinearAttention&&) noexcept;
  ~LinearAttention();

  template <class T>
  void run(std::span<const T> q, std::span<const T> k, std::span<const T> v, std::span<T> out) {
    check(dtype_of<T>(), std::ssize(q), std::ssize(k), std::ssize(v), std::ssize(out));
    run_unchecked(q.data(), k.data(), v.data(), out.data());
  }

  void run_unchecked(const void* q, const void* k, const void* v, void* out);

  /// The method that the plan chose.
  std::string path() const;
  int64_t scratch_bytes() const;

 private:
  void check(DType dtype, int64_t q, int64_t k, int64_t v, int64_t out) const;

  class State;
  std::unique_ptr<State> state_;
};

}  // namespace kernels
