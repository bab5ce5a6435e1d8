// attn and attn_linear. Inputs: q, k and v.
#pragma once

#include "benchmarks/api/case.h"

namespace bench {

/// An attn_linear case has hkv = h and sq = s.
struct AttentionCase {
  int64_t b, h, s, d, hkv, sq;
  bool causal;
  DType dtype;

  explicit AttentionCase(const Case& c)
      : b(c.integer("b")),
        h(c.integer("h")),
        s(c.integer("s")),
        d(c.integer("d")),
        hkv(c.has("hkv") ? c.integer("hkv") : h),
        sq(c.has("sq") ? c.integer("sq") : s),
        causal(c.flag("causal")),
        dtype(c.dtype()) {}

  /// How many keys the query at `position` sees.
  int64_t visible(int64_t position) const {
    return causal ? std::max<int64_t>(0, position + s - sq + 1) : s;
  }
};

}  // namespace bench
