// Softmax attention is the pattern that the graph API fuses. Linear attention is composed.
#include "benchmarks/workloads/attention.h"

#include <cmath>
#include <oneapi/dnnl/dnnl_graph.hpp>

#include "benchmarks/backends/onednn/onednn.h"
#include "benchmarks/backends/shared/attention_composed.h"

namespace bench {
namespace {

namespace graph = dnnl::graph;
using Logical = graph::logical_tensor;
using Op = graph::op;

class FusedAttention {
 public:
  explicit FusedAttention(const AttentionCase& c) : scale_(1 / std::sqrt(static_cast<float>(c.d))) {
    const auto type = static_cast<Logical::data_type>(dnnl_type(c.dtype));
    const auto f32 = Logical::data_type::f32;
    // Without a mask, the queries of a group's heads are one matrix; with one, an axis of their
    // own.
    const bool masks = c.causal && c.sq > 1;
    const int64_t group = c.h / c.hkv;
    const int64_t rows = masks ? c.sq : group * c.sq;
    size_t id = 0;
    const auto tensor = [&](Logical::data_type of, int64_t b, int64_t hkv, int64_t heads,
                            int64_t height, int64_t width) {
      const auto dims = masks && group > 1 ? Logical::dims{b, hkv, heads, height, width}
                                           : Logical::dims{b, hkv, height, width};
      return Logical(id++, of, dims, Logical::layout_type::strided);
    };
    const Logical q = tensor(type, c.b, c.hkv, group, rows, c.d);
    const Logical k = tensor(type, c.b, c.hkv, 1, c.s, c.d);
    const Logical v = tensor(type, c.b, c.hkv, 1, c.s, c.d);
    const Logical out = tensor(type, c.b, c.hkv, group, rows, c.d);
    const Logical scale(id++, f32, Logical::dims{1}, Logical::layout_type::strided);
    const Logical mask = tensor(f32, 1, 1, 1, rows, c.s);

    graph::graph pattern(dnnl::engine::kind::cpu);
    const auto add = [&](Op::kind kind, const std::vector<Logical>& operands,
                         const Logical& result) {
      Op op(id++, kind, operands, {result});
      if (kind == Op::kind::MatMul)
        op.set_attr(Op::attr::transpose_b, operands[1].get_id() == k.get_id());
      if (kind == Op::kind::SoftMax) op.set_attr<int64_t>(Op::attr::axis, -1);
#if DNNL_VERSION_MAJOR > 3 || DNNL_VERSION_MINOR >= 9
      if (kind == Op::kind::SoftMax && masks && c.sq > c.s)
        op.set_attr<std::string>(Op::attr::mode, "inf_as_zero");
#endif
      pattern.add_op(op);
      return result;
    };
    const auto scores = [&](Logical::data_type of) {
      return tensor(of, c.b, c.hkv, group, rows, c.s);
    };
    Logical logits = add(Op::kind::MatMul, {q, k}, scores(f32));
    logits = add(Op::kind::Multiply, {logits, scale}, scores(f32));
    if (masks) logits = add(Op::kind::Add, {logits, mask}, scores(f32));
    add(Op::kind::MatMul, {add(Op::kind::SoftMax, {logits}, scores(type)), v}, out);
    pattern.finalize();
    std::vector<graph::partition> partitions = pattern.get_partitions();
    if (partitions.size() != 1 || !partitions[0].is_supported())
      throw Unsupported("this version doesn't fuse the case");

    std::vector<Logical> operands = {q, k, scale, v};
    if (masks) {
      operands.push_back(mask);
      mask_.assign(rows * c.s, -HUGE_VALF);
      for (int64_t row = 0; row < rows; ++row) std::fill_n(&mask_[row * c.s], c.visible(row), 0.F);
    }
    compiled_ = partitions[0].compile(operands, {out}, cpu_engine());
    for (const Logical& operand : operands) inputs_.emplace_back(operand, cpu_engine(), nullptr);
    inputs_[2].set_data_handle(&scale_);
    if (masks) inputs_[4].set_data_handle(mask_.data());
    outputs_.emplace_back(out, cpu_engine(), nullptr);
  }

  void run(const Buffers& buffers) {
    for (const int input : {0, 1, 2})
      inputs_[input == 2 ? 3 : input].set_data_handle(const_cast<void*>(buffers.in(input)));
    outputs_[0].set_data_handle(buffers.output);
    compiled_.execute(stream_, inputs_, outputs_);
    stream_.wait();
  }

 private:
  float scale_;
  std::vector<float> mask_;
  dnnl::stream stream_{cpu_engine()};
  graph::compiled_partition compiled_;
  std::vector<graph::tensor> inputs_, outputs_;
};

std::string why_not(const Request& request) {
  const AttentionCase c(request);
  // With few heads it holds all scores at once.
  return 1.0 * c.sq * c.s * c.h / c.hkv > 0x1p27 ? "its scores would take gigabytes" : "";
}

const Operation kSoftmax("attn", why_not, [](const Request& request) -> Prepared {
  try {
    return {[plan = std::make_shared<FusedAttention>(AttentionCase(request))](
                const Buffers& buffers) { plan->run(buffers); },
            "graph"};
  } catch (const dnnl::error& error) {
    throw Unsupported(error.what());
  }
});

void multiply(const Gemm& g, const float* a, const float* b, float* c) {
  dnnl::sgemm(g.transpose_a ? 'T' : 'N', g.transpose_b ? 'T' : 'N', g.m, g.n, g.k, 1, a,
              g.transpose_a ? g.m : g.k, b, g.transpose_b ? g.k : g.n, static_cast<float>(g.beta),
              c, g.n);
}

const Operation kLinear("attn_linear", [](const Request& request) {
  return composed_linear_attention(request, multiply);
});

}  // namespace
}  // namespace bench
