// cuDNN's fused attention, as its one operation and as the pattern of operations that its engines
// recognise. Only the pattern can have a mask before cuDNN 9.21.
#include "benchmarks/workloads/attention.h"

#include <cfloat>

#include "benchmarks/backends/cudnn/graph.h"

namespace bench {
namespace {

using cudnn::Tensor;

class Form {
 public:
  explicit Form(const AttentionCase& c)
      : c_(c),
        type_(c.dtype == DType::f16 ? CUDNN_DATA_HALF : CUDNN_DATA_BFLOAT16),
        q_(dense(0, {c.b, c.h, c.sq, c.d})),
        v_(dense(2, {c.b, c.hkv, c.s, c.d})),
        output_(dense(-1, q_.shape)),
        scale_(graph_.scalar(static_cast<float>(1 / std::sqrt(c.d)))) {}

  std::vector<Algorithm> as_operation() {
#if CUDNN_VERSION >= 91301
    graph_.add(cudnn::Descriptor(CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR)
                   .link(CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC, {q_.descriptor})
                   .link(CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC, {dense(1, v_.shape).descriptor})
                   .link(CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC, {v_.descriptor})
                   .link(CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC, {output_.descriptor})
                   .link(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC, {scale_.descriptor}));
    return algorithms("operation");
#else
    return {};
#endif
  }

  /// The order of the operations and the types of their results are those that cuDNN's own front
  /// end gives them, which is what the engines look for.
  std::vector<Algorithm> as_pattern() {
    const Shape exchanged = {0, 1, 3, 2};
    const Tensor k =
        graph_.argument(1, type_, v_.shape.permuted(exchanged), v_.strides.permuted(exchanged));
    Tensor scores = graph_.multiply(q_, k, for_each_query(c_.s));
    scores = graph_.pointwise(CUDNN_POINTWISE_MUL, {scores, scale_}, graph_.like(scores));
    if (c_.causal) scores = masked(scores);
    const Tensor greatest = graph_.reduce(CUDNN_REDUCE_TENSOR_MAX, scores, for_each_query(1));
    scores = graph_.pointwise(CUDNN_POINTWISE_SUB, {scores, greatest}, graph_.like(scores));
    scores = graph_.pointwise(CUDNN_POINTWISE_EXP, {scores}, graph_.like(scores));
    const Tensor total = graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, scores, for_each_query(1));
    // Training's statistics are part of the pattern, and are not stored.
    const Tensor logarithm = graph_.pointwise(CUDNN_POINTWISE_LOG, {total}, for_each_query(1));
    graph_.pointwise(CUDNN_POINTWISE_ADD, {greatest, logarithm}, for_each_query(1));
    scores = graph_.pointwise(CUDNN_POINTWISE_DIV, {scores, total}, graph_.like(scores, type_));
    graph_.multiply(scores, v_, output_);
    return algorithms("pattern");
  }

 private:
  Tensor dense(int argument, const Shape& shape) {
    return graph_.argument(argument, type_, shape, shape.row_major_strides());
  }

  Tensor for_each_query(int64_t count) {
    const Shape shape = {c_.b, c_.h, c_.sq, count};
    return graph_.inner(shape, shape.row_major_strides());
  }

  /// Keeps the scores where row + s − sq ≥ column.
  Tensor masked(const Tensor& scores) {
    const auto index = [&](int64_t axis) {
      return graph_.pointwise(CUDNN_POINTWISE_GEN_INDEX, {scores},
                              graph_.like(scores, CUDNN_DATA_INT32), CUDNN_DATA_FLOAT, axis);
    };
    Tensor row = index(2);
    const Tensor column = index(3);
    if (c_.sq != c_.s) {
      for (const auto& [mode, length] :
           {std::pair(CUDNN_POINTWISE_ADD, c_.s), std::pair(CUDNN_POINTWISE_SUB, c_.sq)}) {
        row = graph_.pointwise(mode, {row, graph_.scalar(static_cast<int32_t>(length))},
                               graph_.like(scores, CUDNN_DATA_INT32), CUDNN_DATA_INT32);
      }
    }
    const Tensor seen =
        graph_.pointwise(CUDNN_POINTWISE_CMP_GE, {row, column},
                         graph_.like(scores, CUDNN_DATA_BOOLEAN), CUDNN_DATA_BOOLEAN);
    return graph_.pointwise(CUDNN_POINTWISE_BINARY_SELECT, {scores, graph_.scalar(-FLT_MAX), seen},
                            graph_.like(scores));
  }

  std::vector<Algorithm> algorithms(const char* label) const {
    return graph_.algorithms(label, [](const cudnn::Notes& notes) {
      return !notes[CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION];
    });
  }

  AttentionCase c_;
  cudnnDataType_t type_;
  cudnn::Graph graph_;
  Tensor q_, v_, output_, scale_;
};

std::string why_not(const Request& request) {
  const AttentionCase c(request);
  if (c.dtype == DType::f32) return "no fused attention in f32";
  if (c.d % 8 != 0) return "d must be a multiple of 8";
  if (c.s == 1) return "no attention to one key";
  return c.causal && c.sq > c.s ? "no causal mask with more queries than keys" : "";
}

const GpuOperation kAttention("attn", why_not, [](const Request& request) -> gpu::Recipe {
  return {"cudnn", 0, [&request](gpu::Plan& plan, const gpu::DeviceInfo& /*device*/) {
            AttentionCase c(request);
            // One query sees every key.
            c.causal = c.causal && c.sq > 1;
            std::vector<Algorithm> algorithms;
            const auto add_forms = [&] {
              if (!c.causal) cudnn::try_form(algorithms, [&] { return Form(c).as_operation(); });
              cudnn::try_form(algorithms, [&] { return Form(c).as_pattern(); });
            };
            add_forms();
            // Without a mask, the heads that share a KV head are as well more queries of one head.
            if (!c.causal && c.h > c.hkv && c.sq < 128) {
              c.sq *= c.h / c.hkv;
              c.h = c.hkv;
              add_forms();
            }
            take_fastest(plan, argument_bytes(request), algorithms,
                         "cuDNN has no fused engine for it");
          }};
});

}  // namespace
}  // namespace bench
