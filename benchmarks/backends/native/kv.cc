#include "benchmarks/workloads/kv.h"

#include "benchmarks/backends/native/native.h"
#include "kernels/kv/kv.h"

namespace bench {
namespace {

template <class T>
std::span<T> span_of(T* data, int64_t count) {
  return {data, static_cast<size_t>(count)};
}

kv::Cache cache_of(const kv::Layout& layout, const Buffers& buffers, int input) {
  return {layout, span_of(buffers.in<uint8_t>(input), layout.bytes())};
}

const Operation kScore("kv_score", [](const Request& request) -> Prepared {
  return {.run = [c = KvScoreCase(request), execution = execution_of(request)](const Buffers& b) {
    kv::score(cache_of(c.keys, b, 1), span_of(b.in<float>(0), c.heads * query_size(c.keys.format)),
              span_of(b.out<float>(), c.heads * c.keys.tokens), execution);
  }};
});

const Operation kAttention("kv_attn", [](const Request& request) -> Prepared {
  const auto attention = share(kv::Attention(execution_of(request)));
  return {.run = [c = KvAttentionCase(request), attention](const Buffers& b) {
    attention->run(cache_of(c.keys, b, 1), cache_of(c.values, b, 2), c.queries,
                   span_of(b.in<float>(0), c.rows() * kv::kSketchSize),
                   span_of(b.out<float>(), c.rows() * kv::kRowSize));
  }};
});

const Operation kEncode("kv_encode", [](const Request& request) -> Prepared {
  const KvEncodeCase c(request);
  const auto codec = share(kv::Codec(c.format, {c.residual, c.seed, execution_of(request)}));
  return {.run = [c, codec](const Buffers& b) {
    codec->encode(span_of(b.in<float>(0), c.rows * kv::kRowSize),
                  span_of(b.out<uint8_t>(), c.rows * row_bytes(c.format)));
  }};
});

}  // namespace
}  // namespace bench
