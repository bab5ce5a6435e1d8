// matmul: act(ab + bias). Inputs: a, b, and bias if `bias`.
#pragma once

#include "benchmarks/api/case.h"

namespace bench {

struct MatmulCase {
  int64_t m, n, k, batch;
  bool transpose_a, transpose_b, bias, constant_b, tf32;
  Activation activation;
  DType dtype;

  explicit MatmulCase(const Case& c)
      : m(c.integer("m")),
        n(c.integer("n")),
        k(c.integer("k")),
        batch(c.integer("batch")),
        transpose_a(c.flag("ta")),
        transpose_b(c.flag("tb")),
        bias(c.flag("bias")),
        constant_b(c.flag("const_b")),
        tf32(c.allows_tf32()),
        activation(c.activation()),
        dtype(c.dtype()) {}
};

}  // namespace bench
