// A linear classifier on the library: a planned matmul with constant weights, softmax and argmax.
#include <chrono>
#include <cstdio>
#include <vector>

#include "kernels/matmul/matmul.h"
#include "kernels/tensor/tensor.h"

int main() try {
  constexpr int64_t kSamples = 128;
  constexpr int64_t kFeatures = 1024;
  constexpr int64_t kClasses = 256;

  // Class c listens to feature c, and sample s has feature 2s.
  std::vector<float> weights(kClasses * kFeatures);
  std::vector<float> samples(kSamples * kFeatures);
  for (int64_t c = 0; c < kClasses; ++c) weights[c * kFeatures + c] = 8;
  for (int64_t s = 0; s < kSamples; ++s) samples[s * kFeatures + 2 * s] = 1;

  kernels::Matmul layer({.m = kSamples, .n = kClasses, .k = kFeatures, .transpose_b = true},
                        weights.data());
  std::vector<float> scores(kSamples * kClasses);
  constexpr int kRepeats = 20;
  const auto start = std::chrono::steady_clock::now();
  for (int repeat = 0; repeat < kRepeats; ++repeat) layer.run<float>(samples, {}, scores);
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;

  const kernels::View view(scores.data(), {kSamples, kClasses});
  std::vector<int64_t> classes(kSamples);
  kernels::softmax(view, 1, view);
  kernels::argmax(view, 1, {classes.data(), {kSamples}});
  std::printf("Sample 21 is class %d with probability %.3f\n", static_cast<int>(classes[21]),
              scores[21 * kClasses + classes[21]]);
  std::printf("The layer takes %.1f us\n", taken.count() / kRepeats);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
