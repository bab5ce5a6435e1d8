// The operations on a quantized KV cache. Inputs: q and k for kv_score; q, k and v for kv_attn;
// x for kv_encode.
#pragma once

#include "benchmarks/api/case.h"
#include "kernels/kv/format.h"

namespace bench {

namespace kv = kernels::kv;

inline kv::Layout kv_layout(const Case& c, std::string_view format_key) {
  return {c.choice<kv::Format>(format_key, kv::kFormatNames), c.integer("n_kv"), c.integer("hkv"),
          c.flag("residual")};
}

struct KvScoreCase {
  kv::Layout keys;
  int64_t heads;

  explicit KvScoreCase(const Case& c) : keys(kv_layout(c, "format")), heads(c.integer("h")) {}
};

struct KvAttentionCase {
  kv::Layout values;
  kv::Layout keys;
  kv::Queries queries;

  explicit KvAttentionCase(const Case& c)
      : values(kv_layout(c, "v")),
        keys{kv::Format::qjl, values.tokens, values.heads},
        queries{c.integer("h"), c.integer("sq"), c.flag("causal"), c.integer("pos"),
                static_cast<float>(c.real("scale"))} {}

  int64_t rows() const { return queries.positions * queries.heads; }

  /// The KV head that a row of the queries reads.
  int64_t head_of(int64_t row) const { return row % queries.heads / (queries.heads / keys.heads); }
};

struct KvEncodeCase {
  kv::Format format;
  int64_t rows;
  bool residual;
  uint64_t seed;

  explicit KvEncodeCase(const Case& c)
      : format(c.choice<kv::Format>("format", kv::kFormatNames)),
        rows(c.integer("n")),
        residual(c.flag("residual")),
        seed(c.bits("seed")) {}
};

}  // namespace bench
