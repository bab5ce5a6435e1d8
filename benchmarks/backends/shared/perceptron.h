// The perceptrons' sequence of steps, which is the same on every CPU back end.
#pragma once

#include <functional>

#include "benchmarks/module/module.h"
#include "benchmarks/workloads/models.h"

namespace bench {

/// c = relu?(alpha · op(a) · op(b)), plus c if it `accumulates`.
struct Layer {
  int64_t m, n, k;
  bool transpose_a = false;
  bool transpose_b = false;
  bool relu = false;
  double alpha = 1;
  bool accumulates = false;
  /// If set, b is always this, and may be packed.
  const float* constant_b = nullptr;
};

using LayerProduct = std::function<void(const float* a, const float* b, float* c)>;

/// What a back end supplies.
struct PerceptronSteps {
  std::function<LayerProduct(const Layer&)> product;
  /// y −= target; returns Σy².
  std::function<float(float* y, const float* target, int64_t count)> error;
  /// Zeroes the gradient where the hidden value is not positive.
  std::function<void(const float* hidden, float* gradient, int64_t count)> gate;
};

Prepared prepare_perceptron(const Request& request, const PerceptronSteps& steps);

}  // namespace bench
