// A quantized KV cache on the CPU: encoding rows, and scoring and attending to them in place.
// Arrays need no alignment. A wrong call throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/core/buffer.h"
#include "kernels/core/execution.h"
#include "kernels/kv/format.h"

namespace kernels::kv {

/// The keys, or the values, of a cache.
struct Cache {
  Layout layout;
  /// At least `layout.bytes()` of them.
  std::span<const uint8_t> bytes;
};

struct CodecOptions {
  /// Whether polar rows carry the residual bit.
  bool residual = false;
  /// The seed of qjl's projection.
  uint64_t seed = 66;
  Execution execution = {};
};

/// Converts between rows of kRowSize floats and one format. Its calls allocate nothing, and may
/// come from several threads at once.
class Codec {
 public:
  explicit Codec(Format format, const CodecOptions& options = {});

  /// rows [n][kRowSize] → encoded [n][row_bytes(format)].
  void encode(std::span<const float> rows, std::span<uint8_t> encoded) const;

  /// The reverse, with the format's transform undone, so that the result approximates the rows
  /// that were encoded. For qjl it does so only roughly.
  void decode(std::span<const uint8_t> encoded, std::span<float> rows) const;

  /// queries [n][kRowSize] → transformed [n][query_size(format)], such that `score` estimates the
  /// dot products of the queries with the rows that were encoded.
  void transform_queries(std::span<const float> queries, std::span<float> transformed) const;

  /// qjl's matrix P, [kRowSize][kSketchSize]; empty for the other formats.
  std::span<const float> projection() const {
    return {matrix_.data(), static_cast<size_t>(matrix_.size())};
  }

 private:
  Format format_;
  bool residual_;
  Execution execution_;
  Buffer<float> matrix_;
  Buffer<float> columns_;
  Buffer<int16_t> rounded_;
};

/// queries [heads][query_size(format)], from Codec::transform_queries → scores [heads][tokens].
/// `heads` follows from the size of `queries`. Allocates nothing.
void score(const Cache& keys, std::span<const float> queries, std::span<float> scores,
           const Execution& execution = {});

/// Softmax attention over qjl keys and tbq3 or polar values. One object serves caches of any size,
/// one call at a time, and its calls allocate nothing.
class Attention {
 public:
  explicit Attention(const Execution& execution = {});

  /// sketches [positions][heads][kSketchSize] → output [positions][heads][kRowSize]. A query that
  /// sees no token, or no finite score, gives zeros; a masked token has no effect, even a NaN.
  void run(const Cache& keys, const Cache& values, const Queries& queries,
           std::span<const float> sketches, std::span<float> output);

 private:
  Execution execution_;
  Buffer<> partials_;
};

}  // namespace kernels::kv
