#include "kernels/fft/fft.h"

#include <gmock/gmock.h>

#include <vector>

#include "benchmarks/workloads/fourier.h"
#include "tests/support/cases.h"
#include "tests/support/command.h"

namespace bench::test {
namespace {

using kernels::Fft;
using kernels::FftKind;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

template <class T>
using Signal = std::vector<std::complex<T>>;

template <class T>
Signal<T> noise(int64_t size, uint64_t seed) {
  Random random(seed);
  Signal<T> x(size);
  for (auto& value : x) value = {static_cast<T>(random.normal()), static_cast<T>(random.normal())};
  return x;
}

/// The relative distance of `got` from scale · `wanted`, over the length of `got`.
template <class Got, class Wanted>
double distance(const std::vector<Got>& got, const std::vector<Wanted>& wanted, double scale = 1) {
  using Exact = std::complex<long double>;
  long double error = 0;
  long double energy = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    error += std::norm(Exact(got[i]) - Exact(wanted[i]) * Exact(scale));
    energy += std::norm(Exact(wanted[i]) * Exact(scale));
  }
  return static_cast<double>(std::sqrt(error / energy));
}

TEST(FftReference, IsTheDefiningSum) {
  for (const int n : {1, 2, 12, 31, 37, 74, 225, 41 * 37}) {
    const auto x = noise<long double>(n, n);
    Signal<long double> roots(n);
    Signal<long double> sums(n);
    for (int k = 0; k < n; ++k)
      roots[k] = std::polar(1.L, -2 * std::numbers::pi_v<long double> * k / n);
    for (int i = 0; i < n * n; ++i) sums[i / n] += x[i % n] * roots[i / n * (i % n) % n];
    EXPECT_LT(distance(Fourier<long double>(n)(x.data()), sums), 1e-17) << n;
  }
}

TEST(Fft, OddRealLengthsArePaired) {
  EXPECT_THAT(Fft<float>({15015}, FftKind::real_forward).algorithm(), HasSubstr("paired"));
  expect_correct("native",
                 "fft/shape:2187,19865,177147,3x3375/batch:1,3/kind:r2c,c2r/dtype:f32,f64");
}

template <class T>
void check_length(int64_t n) {
  const double bound = fft_norm_bound(n, kernels::dtype_of<T>());
  const Signal<T> x = noise<T>(n, n);
  std::vector<T> real(n);
  for (int64_t i = 0; i < n; ++i) real[i] = x[i].real();
  const Fourier<Wider<T>> reference(n);
  const auto wanted = reference(Signal<Wider<T>>(x.begin(), x.end()).data());
  const auto wanted_bins = reference(Signal<Wider<T>>(real.begin(), real.end()).data());
  for (const kernels::Isa isa : kernels::available_isas()) {
    SCOPED_TRACE(std::to_string(n) + " on " + std::string(name_of(isa)));
    const auto plan = [&](FftKind kind) { return Fft<T>({n}, kind, 1, {1, isa}); };
    Signal<T> spectrum(n);
    Signal<T> back(n);
    plan(FftKind::forward)(x, spectrum);
    plan(FftKind::inverse)(spectrum, back);
    EXPECT_LT(distance(spectrum, wanted), bound);
    EXPECT_LT(distance(back, x, n), 2 * bound);
    Signal<T> bins(n / 2 + 1);
    std::vector<T> real_back(n);
    plan(FftKind::real_forward)(real, bins);
    plan(FftKind::real_inverse)(bins, real_back);
    EXPECT_LT(distance(bins, wanted_bins), bound);
    EXPECT_LT(distance(real_back, real, n), 2 * bound);
  }
}

TEST(Fft, EveryLengthTo1024BothWays) {
  for (int64_t n = 1; n <= 1024; ++n) {
    check_length<float>(n);
    check_length<double>(n);
  }
}

TEST(Fft, IsLinearAndTurnsAnImpulseIntoAWave) {
  constexpr int64_t kLength = 2 * 3 * 1009;
  const auto x = noise<double>(kLength, 1);
  auto shifted = x;
  shifted[1] += 1000;
  for (const auto execution : every_execution()) {
    Fft<double> fft({kLength}, FftKind::forward, 1, execution);
    Signal<double> sum(kLength);
    Signal<double> got(kLength);
    fft(x, sum);
    for (int64_t k = 0; k < kLength; ++k)
      sum[k] += std::polar(1000., -2 * std::numbers::pi * k / kLength);
    fft(shifted, got);
    EXPECT_LT(distance(got, sum), 2e-15);
  }
}

TEST(Fft, BatchesAndDimensions) {
  expect_correct("native",
                 "fft/shape:1,2,7,30,64,131,1000/batch:37/kind:c2c,r2c,c2r/dtype:f32,f64");
  expect_correct(
      "native",
      "fft/shape:9x1,1x9,5x3,13x9,139x33,2000x2,7x1x6,17x12x21/batch:1,19/kind:c2c,r2c,c2r");
  expect_correct("native", "fft/shape:150x263,33x20x35/inverse:1/dtype:f32,f64");
  expect_correct("native", "fft/shape:2,3,4,7,8,13,16/batch:1,57,4001/inverse:0,1/dtype:f32,f64");
}

TEST(Fft, LongTransforms) {
  expect_correct("native", "fft/shape:65536,44100,40009,51051/kind:c2c,r2c,c2r");
}

TEST(Fft, RandomCases) { expect_random_cases_correct("native", "fft", 80); }

TEST(Fft, RunsInsideTheCallersParallelRegion) {
  const auto x = noise<float>(1 << 16, 2);
  const auto wanted = Fourier<double>(1 << 16)(Signal<double>(x.begin(), x.end()).data());
#pragma omp parallel num_threads(2)
  {
    Signal<float> got(x.size());
    Fft<float>({1 << 16}, FftKind::forward, 1, {.threads = 3})(x, got);
    EXPECT_LT(distance(got, wanted), 1e-6);
  }
}

TEST(Fft, NamesWhatIsWrong) {
  const auto refuses = [](const char* text) {
    return ThrowsMessage<std::invalid_argument>(HasSubstr(text));
  };
  EXPECT_THAT([] { Fft<float>({4, 0}); }, refuses("empty axis"));
  EXPECT_THAT([] { Fft<float>({2, 2, 2, 2}); }, refuses("1 to 3 axes"));
  EXPECT_THAT([] { Fft<float>({8}, FftKind::forward, 0); }, refuses("batch is 0"));
  Fft<float> fft({8});
  Signal<float> x(8);
  Signal<float> shorter(7);
  std::vector<float> real(8);
  EXPECT_THAT([&] { fft(shorter, x); }, refuses("in has 7"));
  EXPECT_THAT([&] { fft(x, shorter); }, refuses("out has 7"));
  EXPECT_THAT([&] { fft(x, x); }, refuses("overlap"));
  EXPECT_THAT([&] { fft(real, x); }, refuses("in is real"));
}

TEST(FftPeers, Eigen) {
  expect_correct("eigen", "fft/shape:2,30,64,77/batch:3/kind:c2c,r2c,c2r/dtype:f32,f64");
}

// The check fails a back end that changes its input, as planning and c2r would.
TEST(FftPeers, FftwLeavesInputsIntact) {
  expect_correct("fftw", "fft/shape:64,75,12x10,5x6x7/batch:1,3/kind:c2c,r2c,c2r/dtype:f32,f64");
}

// MKL runs beside it, and must not stand in for it.
TEST(FftPeers, FftwMeasuresOnceAndKeepsWisdom) {
  if (!exists(build_dir() / "modules/fftw.so")) GTEST_SKIP() << "fftw is not built";
  const auto cache = build_dir() / "wisdom_test";
  remove_all(cache);
  const auto reports = [&](const std::string& seconds, const std::string& pattern) {
    const std::string command = "XDG_CACHE_HOME='" + cache.string() +
                                "' KERNELS_FFTW_SECONDS=" + seconds + " '" +
                                (build_dir() / "kernels_bench").string() +
                                "' --case=fft/shape:96 --backends=fftw,mkl --threads=1 --check "
                                "--benchmark_format=json | grep -q '" +
                                pattern + "'";
    return bench::test::shell(command).status == 0;
  };
  EXPECT_TRUE(reports("0.000001", "\"ESTIMATE"));
  EXPECT_FALSE(reports("60", "\"ESTIMATE"));
  EXPECT_FALSE(reports("0.000001", "\"ESTIMATE"));
  EXPECT_TRUE(reports("0.000001", "\"MEASURE"));
  remove_all(cache);
}

// Last, since FFTW can't be loaded once MKL has started.
TEST(FftPeers, Mkl) { expect_random_cases_correct("mkl", "fft", 20); }

}  // namespace
}  // namespace bench::test
