#include "benchmarks/backends/eigen/product.h"
#include "benchmarks/backends/shared/attention_composed.h"

namespace bench {
namespace {

const Operation kSoftmax("attn", [](const Request& request) {
  return composed_attention(request, eigen_multiply<float>);
});

const Operation kLinear("attn_linear", [](const Request& request) {
  return composed_linear_attention(request, eigen_multiply<float>);
});

}  // namespace
}  // namespace bench
