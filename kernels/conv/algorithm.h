// What the ways to convolve have in common: each offers itself with an estimate of its time.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/conv/conv.h"
#include "kernels/core/buffer.h"
#include "kernels/core/per_thread.h"
#include "kernels/core/threads.h"

namespace kernels::conv {

inline constexpr int64_t kFloat = sizeof(float);

/// A valid spec with at least one image, and what follows from it.
struct Geometry : ConvSpec {
  Geometry(const ConvSpec& valid, Execution resolved);

  Execution execution;
  /// The floats in a vector.
  int64_t lanes;
  int64_t out_height, out_width;
  /// Channels a group.
  int64_t group_in, group_out;

  int64_t in_pixels() const { return height.size * width.size; }
  int64_t out_pixels() const { return out_height * out_width; }
  int64_t taps() const { return height.kernel * width.kernel; }
  /// The products that one output sums.
  int64_t depth() const { return taps() * group_in; }
  double vectors(double floats) const;

  /// The threads worth waking for this many cycles of work.
  int threads_for(double cycles) const;
};

/// The caller's constants. `bias` has a value for each output channel, 0 if there was none.
struct Weights {
  const float* kernel;
  const float* bias;
  bool has_bias;
};

class Algorithm {
 public:
  virtual ~Algorithm() = default;
  virtual void run(const float* x, float* y) = 0;
  virtual int64_t scratch_bytes() const = 0;
};

struct Candidate {
  std::string name;
  /// The estimate for one core with two multipliers. It is the order that matters.
  double cycles;
  std::function<std::unique_ptr<Algorithm>(const Weights&)> make;
};

using Candidates = std::vector<Candidate>;

/// Every way that suits the geometry, the likeliest to be fastest first.
Candidates candidates_for(const Geometry& geometry);

// Each adds nothing where it doesn't apply. All but the last three are for NHWC alone.
void offer_pointwise(const Geometry& geometry, Candidates& candidates);
void offer_direct(const Geometry& geometry, Candidates& candidates);
void offer_dots(const Geometry& geometry, Candidates& candidates);
void offer_winograd(const Geometry& geometry, Candidates& candidates);
void offer_depthwise(const Geometry& geometry, Candidates& candidates);
void offer_planar(const Geometry& geometry, Candidates& candidates);
void offer_planar_pointwise(const Geometry& geometry, Candidates& candidates);
void offer_relayout(const Geometry& geometry, Candidates& candidates);

/// Adds an algorithm that is built from its arguments and then the weights.
template <class Derived, class... Arguments>
void offer(Candidates& candidates, std::string name, double cycles, const Arguments&... arguments) {
  candidates.push_back({std::move(name), cycles, [=](const Weights& weights) {
                          return std::make_unique<Derived>(arguments..., weights);
                        }});
}

/// Whether the activation takes a pass of its own; the kernels apply relu themselves.
inline bool is_smooth(Activation activation) {
  return activation == Activation::gelu || activation == Activation::silu;
}

/// Applies a smooth activation to `rows` runs of `count` floats, `stride` floats apart.
void activate_smooth(const Geometry& geometry, float* first, int64_t stride, int64_t rows,
                     int64_t count);

/// `count` zeros.
Buffer<float> zeros(int64_t count);

}  // namespace kernels::conv
