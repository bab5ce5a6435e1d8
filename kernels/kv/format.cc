#include "kernels/kv/format.h"

#include <cmath>

#include "kernels/core/error.h"

namespace kernels::kv {
namespace {

// More rows than any memory holds, and few enough that no count of bytes overflows.
constexpr double kMostRows = 0x1p50;

void validate(const char* what, const Layout& layout, int64_t query_heads) {
  require(layout.tokens >= 0 && layout.heads >= 1, what, " have ", layout.tokens, " tokens and ",
          layout.heads, " heads; they need 0 or more tokens and 1 or more heads");
  require(layout.capacity == 0 || layout.capacity >= layout.tokens, what, " have ", layout.tokens,
          " tokens, more than their capacity of ", layout.capacity);
  require(!layout.residual || is_polar(layout.format), what, " are ", name_of(layout.format),
          ", which has no residual bit");
  require(query_heads >= 1 && query_heads % layout.heads == 0, what, " have ", layout.heads,
          " heads; the query heads must be a multiple of that, not ", query_heads);
  require(static_cast<double>(layout.stride()) * query_heads < kMostRows, what, " are too large");
}

}  // namespace

void validate_score(const Layout& keys, int64_t heads) {
  require(keys.format != Format::tbq3, "kv score: keys can't be tbq3, which is a value format");
  validate("kv score: keys", keys, heads);
}

void validate_attention(const Layout& keys, const Layout& values, const Queries& queries) {
  require(keys.format == Format::qjl, "kv attention: keys must be qjl, not ", name_of(keys.format));
  require(values.format == Format::tbq3 || is_polar(values.format),
          "kv attention: values must be tbq3 or polar, not ", name_of(values.format));
  validate("kv attention: keys", keys, queries.heads);
  validate("kv attention: values", values, queries.heads);
  require(keys.tokens == values.tokens && keys.heads == values.heads, "kv attention: keys are ",
          keys.heads, " heads of ", keys.tokens, " tokens, but values ", values.heads, " of ",
          values.tokens);
  require(
      queries.positions >= 0 && static_cast<double>(queries.positions) * queries.heads < kMostRows,
      "kv attention: positions is ", queries.positions);
  require(std::isfinite(queries.scale), "kv attention: scale must be finite");
}

}  // namespace kernels::kv
