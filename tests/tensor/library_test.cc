// The public API: orderings, long sums, views that the workloads can't express, and refusals.
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <numeric>

#include "benchmarks/api/random.h"
#include "kernels/tensor/tensor.h"
#include "tests/support/cases.h"

namespace kernels {
namespace {

using bench::test::every_execution;
using testing::ElementsAre;
using testing::HasSubstr;

bool nan_last(float left, float right) {
  return left < right || (std::isnan(right) && !std::isnan(left));
}

/// Lines as rows, and the same lines as columns.
void in_both_layouts(const std::vector<float>& rows, int64_t count, int64_t length,
                     const std::function<void(const ConstView&, Execution)>& check) {
  const ConstView by_row(rows.data(), {count, length});
  std::vector<float> columns(rows.size());
  transpose(by_row, {columns.data(), {length, count}});
  for (const Execution& execution : every_execution()) {
    check(by_row, execution);
    check(ConstView(columns.data(), {length, count}).permuted({1, 0}), execution);
  }
}

TEST(TensorLibrary, OrdersNansTiesAndZerosWhereverTheyStand) {
  bench::Random random(1);
  for (const int64_t length : {1, 7, 16, 37, 70, 700}) {
    for (const int64_t count : {1, 40}) {
      std::vector<float> x(count * length);
      for (float& value : x)
        value = random.pick(
            {0.F, -0.F, -1.F, -1.F, -INFINITY, random.chance(3.0 / length) ? INFINITY : -2.F});
      for (int64_t line = 0; line < count; line += 2) {
        x[line * length + random.pick({int64_t{0}, length / 2, length - 1})] =
            line % 4 == 0 ? -NAN : NAN;
        if (line % 3 == 0) x[line * length + length - 1] = NAN;
      }
      in_both_layouts(x, count, length, [&](const ConstView& view, Execution execution) {
        const int64_t k = (length + 9) / 10;
        std::vector<int64_t> places(count);
        std::vector<float> sorted(x.size());
        std::vector<float> top(count * k);
        argmax(view, 1, {places.data(), {count}}, execution);
        sort(view, 1, {sorted.data(), {count, length}}, execution);
        topk(view, 1, k, {top.data(), {count, k}}, execution);
        for (int64_t line = 0; line < count; ++line) {
          std::vector<float> wanted(&x[line * length], &x[line * length] + length);
          ASSERT_EQ(places[line], std::ranges::max_element(wanted, nan_last) - wanted.begin())
              << length;
          std::ranges::sort(wanted, [](float a, float b) {
            return nan_last(a, b) || (a == b && std::signbit(a) && !std::signbit(b));
          });
          const auto same = [](float a, float b) {
            return (std::isnan(a) && std::isnan(b)) ||
                   std::bit_cast<int>(a) == std::bit_cast<int>(b);
          };
          ASSERT_TRUE(std::equal(wanted.begin(), wanted.end(), &sorted[line * length], same))
              << length;
          ASSERT_TRUE(std::equal(wanted.rbegin(), wanted.rbegin() + k, &top[line * k], same))
              << length;
        }
      });
    }
  }
}

TEST(TensorLibrary, TwentyMillionOnesAddUpAlongAnyAxis) {
  const std::vector<float> ones(40'000'000, 1);
  std::vector<float> sums(ones.size());
  for (const Isa isa : available_isas()) {
    sum({ones.data(), {20'000'000, 2}}, {0}, {sums.data(), {2}}, {1, isa});
    sum({ones.data(), {2, 20'000'000}}, {1}, {&sums[2], {2}}, {1, isa});
    for (int at = 0; at < 4; ++at) EXPECT_EQ(sums[at], 20'000'000) << at << " " << name_of(isa);
  }
  cumsum({ones.data(), {20'000'000, 2}}, 0, {sums.data(), {20'000'000, 2}});
  EXPECT_EQ(sums.back(), 20'000'000);
}

TEST(TensorLibrary, LongColumnsKeepTheirSmallTerms) {
  // Added one by one in f32, a hundred thousand tenths are off by 1.4 parts in 10^4.
  const int64_t rows = 100'000;
  const std::vector<float> x(rows * 70, 0.1F);
  std::vector<float> sums(x.size());
  cumsum({x.data(), {rows, 70}}, 0, {sums.data(), {rows, 70}});
  sum({x.data(), {rows, 70}}, {0}, {sums.data(), {70}});
  EXPECT_NEAR(sums.front(), 1e4, 0.2);
  EXPECT_NEAR(sums.back(), 1e4, 0.2);
}

TEST(TensorLibrary, SoftmaxIsStableAtTheExtremes) {
  for (const int64_t length : {3, 200, 9000}) {
    std::vector<float> x(20 * length, -INFINITY);
    const auto last_two = [&](int64_t line, float before, float last) {
      std::ranges::copy(std::array{before, last}, &x[(line + 1) * length - 2]);
    };
    last_two(0, 3e38F, 3e38F);
    last_two(1, -1e4F, 1e4F);
    last_two(2, 1, INFINITY);
    last_two(3, INFINITY, NAN);
    in_both_layouts(x, 20, length, [&](const ConstView& view, Execution execution) {
      std::vector<float> weights(x.size());
      std::vector<float> logs(20);
      softmax(view, 1, {weights.data(), {20, length}}, execution);
      logsumexp(view, 1, {logs.data(), {20}}, execution);
      EXPECT_THAT(std::span(&weights[length - 3], 3), ElementsAre(0, 0.5, 0.5));
      EXPECT_THAT(std::span(&weights[2 * length - 3], 3), ElementsAre(0, 0, 1));
      EXPECT_THAT(std::span(logs).first(5),
                  ElementsAre(3e38F, 1e4F, INFINITY, testing::IsNan(), -INFINITY));
    });
  }
}

TEST(TensorLibrary, TakesSlicesReversalsAndItsOwnOutput) {
  std::vector<double> x(40 * 40);
  std::iota(x.begin(), x.end(), 0);
  const ConstView every_other_backwards(&x[6], DType::f64, {2, 3}, {40, -2});
  std::vector<double> out(6);
  sum(every_other_backwards, {1}, {out.data(), {2}});
  EXPECT_THAT(std::span(out).first(2), ElementsAre(12, 132));
  apply({Unary::scalar_mul, -1}, {x.data() + 1, {2}}, {out.data() + 1, DType::f64, {2}, {4}});
  EXPECT_THAT(out, ElementsAre(12, -1, 0, 0, 0, -2));

  std::vector<double> y = x;
  const View in_place(y.data(), {40, 40});
  apply(Binary::subtract, in_place, ConstView(x.data(), {40, 40}).permuted({1, 0}), in_place);
  apply(Binary::add, ConstView(x.data(), {40, 40}).permuted({1, 0}), in_place, in_place);
  EXPECT_EQ(y, x);
}

TEST(TensorLibrary, EmptyArraysAreFine) {
  std::vector<float> out(2, 7);
  const ConstView none(out.data(), {2, 0});
  apply({Unary::exp}, none, {out.data(), {2, 0}});
  sort(none, 1, {out.data(), {2, 0}});
  EXPECT_THAT(out, ElementsAre(7, 7));
  sum(none, {1}, {out.data(), {2}});
  EXPECT_THAT(out, ElementsAre(0, 0));
}

TEST(TensorLibrary, ASmallCallDoesNotWakeThePool) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  const auto before = threads();
  std::vector<double> x(64 * 64);
  const View view(x.data(), {64, 64});
  const Execution many{.threads = 16};
  apply({Unary::gelu}, view, view, many);
  softmax(view, 0, view, many);
  sort(view, 1, view, many);
  EXPECT_EQ(threads(), before);
}

TEST(TensorLibrary, AWrongCallShowsTheShapes) {
  std::vector<float> data(12);
  const View a(data.data(), {2, 3});
  const View b(data.data(), {4, 3});
  const auto refusal = [](const char* text) {
    return testing::ThrowsMessage<std::invalid_argument>(HasSubstr(text));
  };
  EXPECT_THAT([&] { apply(Binary::add, a, b, b); }, refusal("shape 2x3 doesn't broadcast to 4x3"));
  EXPECT_THAT([&] { broadcast_shape(a.shape, b.shape); },
              refusal("shapes 2x3 and 4x3 don't broadcast"));
  EXPECT_EQ(broadcast_shape({4, 1, 3}, {5, 1}), (Shape{4, 5, 3}));
  EXPECT_THAT([&] { softmax(a, 2, a); }, refusal("softmax: axis 2 is out of range for shape 2x3"));
  EXPECT_THAT([&] { topk(a, 0, 3, a); }, refusal("axis 0 of shape 2x3 has fewer than 3 elements"));
  EXPECT_THAT([&] { cumsum(a, 0, b); }, refusal("out has shape 4x3 and must have 2x3"));
  EXPECT_THAT([&] { argmax(a, 0, {data.data(), {3}}); }, refusal("out is f32 and must be i64"));
  EXPECT_THAT([&] { concat(a, b, 1, b); }, refusal("shapes 2x3 and 4x3 differ outside axis 1"));
  EXPECT_THAT([&] { cross_entropy(a, std::array<int64_t, 2>{0, 3}, {data.data(), {}}); },
              refusal("target 3 of row 1"));
}

}  // namespace
}  // namespace kernels
