// The models. A perceptron's inputs: x, w1, w2, and target when training. The U-Net's: x, then
// w1 to w5, then b1 to b5.
#pragma once

#include "benchmarks/api/case.h"

namespace bench {

struct PerceptronCase {
  static constexpr double kLearningRate = 0.001;

  int64_t inputs, hidden, outputs, batch;
  /// 0 for inference.
  int64_t steps;

  explicit PerceptronCase(const Case& c)
      : batch(c.integer("batch")), steps(c.has("steps") ? c.integer("steps") : 0) {
    const Shape dims = c.list("dims");
    kernels::require(dims.rank() == 3, "dims:", dims, " is not inputs x hidden x outputs");
    inputs = dims[0];
    hidden = dims[1];
    outputs = dims[2];
  }
};

struct UnetCase {
  /// A 3×3 convolution on images `shrink` times smaller each way than the input's. Layers 1 and 2
  /// take the last one's output max-pooled. Layers 3 and 4 take it enlarged, followed by the
  /// channels of the output of layer 4 − i.
  struct Layer {
    int64_t in, out, shrink;
  };
  static constexpr int kDepth = 5;
  static constexpr std::array<Layer, kDepth> kLayers = {
      {{3, 32, 1}, {32, 64, 2}, {64, 64, 4}, {128, 32, 2}, {64, 3, 1}}};

  int64_t n, size;

  explicit UnetCase(const Case& c) : n(c.integer("n")), size(c.integer("size")) {}

  int64_t side(int layer) const { return size / kLayers[layer].shrink; }
  Shape input_of(int layer) const { return {n, side(layer), side(layer), kLayers[layer].in}; }
  Shape output_of(int layer) const { return {n, side(layer), side(layer), kLayers[layer].out}; }
  static int weight_index(int layer) { return 1 + layer; }
  static int bias_index(int layer) { return 1 + kDepth + layer; }
  static Activation activation(int layer) {
    return layer + 1 < kDepth ? Activation::relu : Activation::none;
  }
};

}  // namespace bench
