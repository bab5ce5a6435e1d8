// Indexes past 2^31. Memory that is only read while it holds zeros costs nothing, so these tests
// need little, but for the disabled ones: they write 9 GB, and .ci/full runs them.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstring>
#include <format>

#include "kernels/attention/attention.h"
#include "kernels/dsp/dsp.h"
#include "kernels/matmul/matmul.h"
#include "kernels/tensor/tensor.h"
#include "tests/robustness/every_operation.h"

namespace bench::test {
namespace {

using kernels::ConstView;
using testing::ElementsAre;

constexpr int64_t kFar = (int64_t{1} << 31) + 4096;

/// Zeros, of which only the pages that are written take memory.
template <class T>
class Sparse {
 public:
  explicit Sparse(int64_t count) {
    const size_t bytes = count * sizeof(T);
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, bytes, MADV_HUGEPAGE);
    mapping_ = {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
    all = {static_cast<T*>(memory), static_cast<size_t>(count)};
  }

  std::span<T> all;

 private:
  std::shared_ptr<void> mapping_;
};

/// A case with `{}` for its leading size. With the small case's inputs at the ends of the large
/// one's, and zeros before them, the large output ends as the small one does.
struct Stretched {
  const char* spec;
  int64_t small;
  int64_t large;

  friend void PrintTo(const Stretched& c, std::ostream* stream) { *stream << c.spec; }
};

class Ends : public testing::TestWithParam<Stretched> {};

TEST_P(Ends, AreThoseOfASmallCase) {
  const auto sized = [](int64_t size) {
    return parse_cases(std::vformat(GetParam().spec, std::make_format_args(size))).front();
  };
  const Instance small = sized(GetParam().small);
  const Instance large = sized(GetParam().large);
  Trial trial(small, 1);
  std::vector<Sparse<std::byte>> arrays;
  std::vector<const void*> inputs;
  int64_t most = large.output.shape.elements();
  for (const Tensor& input : trial.inputs()) {
    const TensorSpec& spec = large.inputs[inputs.size()];
    const std::span bytes = arrays.emplace_back(spec.bytes()).all;
    std::ranges::copy(input.bytes(), bytes.last(input.bytes().size()).begin());
    inputs.push_back(bytes.data());
    most = std::max(most, spec.shape.elements());
  }
  ASSERT_GT(most, int64_t{1} << 31);

  const Sparse<std::byte> output(large.output.bytes());
  const Buffers buffers = {inputs.data(), output.all.data()};
  const std::unique_ptr<Backend> backend = open_native({.threads = 2});
  backend->prepare(large, buffers).run(buffers);
  const std::span end = trial.output().bytes();
  std::ranges::copy(output.all.last(end.size()), end.begin());
  EXPECT_EQ(trial.inspect().failure, "") << large.name;
}

/// As many items of this size as pass 2^31 elements by some way.
constexpr int64_t past(int64_t item) { return kFar / item + 64; }

const Stretched kReading[] = {
    {"sum/shape:{}", 999, past(1)},
    {"sum/shape:{}x1000/axis:0", 9, past(1000)},
    {"argmax/shape:{}x1000/axis:1", 9, past(1000)},
    {"matmul/m:{}/n:1/k:1000", 9, past(1000)},
    {"matmul/m:1/n:1000/k:{}", 9, past(1000)},
    {"conv2d/n:1/h:{}/w:1024/c:64/o:1/k:1/stride:8", 9, past(1 << 19) * 8 + 1},
    {"attn/b:{}/h:1/sq:1/s:1000/d:64/dtype:bf16", 2, past(64000)},
    {"kv_score/format:turbo4/n_kv:{}", 99, past(64)},
    {"resample/n:{}/up:1/down:512/taps:16", 4096, past(512) * 512},
};
INSTANTIATE_TEST_SUITE_P(OfLargeInputs, Ends, testing::ValuesIn(kReading));

const Stretched kWriting[] = {
    {"relu/shape:{}", 999, past(1)},
    {"add/shape:{}x1000/shape_b:1000", 9, past(1000)},
    {"transpose/shape:{}x100x90", 2, past(9000)},
    {"softmax/shape:{}x1000/axis:1", 9, past(1000)},
    {"logsumexp/shape:{}x100x10/axis:1", 9, past(1000)},
    {"cumsum/shape:{}/axis:0", 999, past(1)},
    {"cumsum/shape:{}x1000/axis:0", 9, past(1000)},
    {"sort/shape:{}x1000/axis:1", 9, past(1000)},
    {"topk/shape:{}x1000/axis:1/k:3", 9, past(1000)},
    {"matmul/m:{}/n:64/k:64", 99, past(64)},
    {"matmul/m:16/n:16/k:16/batch:{}", 9, past(256)},
    {"conv2d/n:1/h:{}/w:1024/c:16/o:16/k:3/pad:1", 20, past(1 << 14)},
    {"conv2d/n:1/h:{}/w:1024/c:16/o:16/k:3/pad:1/groups:16", 20, past(1 << 14)},
    {"conv2d/n:{}/h:32/w:32/c:4/o:4/k:3/pad:1/layout:nchw", 2, past(4096)},
    {"conv1d/n:1/l:{}/c:32/o:32/k:1", 99, past(32)},
    {"attn/b:{}/h:2/s:32/d:64/causal:1", 2, past(4096)},
    {"attn_linear/b:{}/h:2/s:128/d:16", 2, past(4096)},
    {"kv_encode/format:turbo3/n:{}", 99, past(128)},
    {"fft/shape:1024/batch:{}", 3, past(2048)},
    {"fft/shape:64x62/batch:{}/kind:r2c", 3, past(4096)},
    {"biquad/n:{}/sections:2", 9999, past(1)},
    {"fir/n:{}/taps:15", 9999, past(1)},
    {"fftconv/n:{}/taps:500", 9999, past(1)},
    {"stft/n:{}/window:256/hop:512", 4096, past(512) * 512},
    {"filter2d/h:{}/w:1000/k:3", 9, past(1000)},
    {"mlp_infer/dims:64x16x64/batch:{}", 99, past(64)},
};
INSTANTIATE_TEST_SUITE_P(DISABLED_OfLargeOutputs, Ends, testing::ValuesIn(kWriting));

/// The rows 1, 2 and 3, 4, far apart.
class FarRows : public testing::Test {
 protected:
  FarRows() {
    std::ranges::copy(std::array{1.0F, 2.0F}, x_.all.begin());
    std::ranges::copy(std::array{3.0F, 4.0F}, x_.all.begin() + kFar);
  }

  Sparse<float> x_{kFar + 2};
  Sparse<float> y_{kFar + 2};
  ConstView rows_{x_.all.data(), DType::f32, {2, 2}, {kFar, 1}};
  kernels::View out_{y_.all.data(), DType::f32, {2, 2}, {kFar, 1}};
};

TEST_F(FarRows, OfMatrices) {
  for (const kernels::Execution execution : every_execution()) {
    kernels::matmul(rows_, rows_, out_, {}, execution);
    EXPECT_THAT(y_.all.last(2), ElementsAre(15, 22));
    kernels::matmul(rows_.permuted({1, 0}), rows_.permuted({1, 0}), out_, {}, execution);
    EXPECT_THAT(y_.all.last(2), ElementsAre(10, 22));
  }
}

TEST_F(FarRows, OfTensors) {
  for (const kernels::Execution execution : every_execution()) {
    apply(kernels::Binary::mul, rows_, rows_.permuted({1, 0}), out_, execution);
    EXPECT_THAT(y_.all.last(2), ElementsAre(6, 16));
    std::array<float, 4> dense{};
    cumsum(rows_, 0, {dense.data(), {2, 2}}, execution);
    EXPECT_THAT(dense, ElementsAre(1, 2, 4, 6));
    topk(rows_, 0, 2, {dense.data(), {2, 2}}, execution);
    EXPECT_THAT(dense, ElementsAre(3, 4, 1, 2));
  }
}

TEST_F(FarRows, OfChannels) {
  const std::vector<float> sum_of_two = {1, 1, 0, 1, 0, 0};
  kernels::Biquads<float>(sum_of_two, 2)(x_.all, y_.all, 2, kFar);
  EXPECT_THAT(y_.all.last(2), ElementsAre(3, 7));
}

TEST(FarPlaces, ArgmaxNamesThem) {
  const Sparse<float> x(kFar);
  x.all[kFar - 7] = 1;
  int64_t place = 0;
  argmax({x.all.data(), {kFar}}, 0, {&place, {}}, kernels::Execution{});
  EXPECT_EQ(place, kFar - 7);
}

TEST(FarPlaces, OfACacheThatIsStillFilling) {
  constexpr int64_t kHead = 64;
  const Sparse<float> cache(2 * kFar);
  cache.all[kFar] = 6;
  const std::vector<float> q(2 * kHead);
  std::vector<float> out(q.size());
  kernels::Attention({.heads = 2, .queries = 1, .keys = kFar / kHead, .head_size = kHead})
      .run<float>(q, cache.all, cache.all, out, 3);
  EXPECT_FLOAT_EQ(out[kHead], 2);
}

}  // namespace
}  // namespace bench::test
