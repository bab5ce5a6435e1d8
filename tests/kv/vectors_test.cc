// The formats' published tables and test vectors, on every back end.
#include <gmock/gmock.h>

#include <format>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kernels/kv/kv.h"
#include "tests/kv/given.h"

namespace bench::test {
namespace {

namespace kv = kernels::kv;
using nlohmann::json;
using testing::FloatNear;
using testing::Pointwise;
using Bytes = std::vector<uint8_t>;
using Floats = std::vector<float>;

bool published() { return exists(shared_dir() / "kv"); }

json read(const std::string& name) {
  return json::parse(std::ifstream(shared_dir() / "kv" / (name + ".json")));
}

class Vectors : public GivenInputs {
 protected:
  void SetUp() override {
    if (!published()) GTEST_SKIP() << "the test vectors are not here";
    GivenInputs::SetUp();
  }

  void expect_scores(const std::string& keys, const Floats& query, const Bytes& rows,
                     const Floats& expected) {
    const std::string spec = std::format("kv_score/{}/n_kv:{}", keys, expected.size());
    for (const Floats& scores : run<float>(spec, query, rows)) {
      // The vectors ask for 1e-3, and f32 arithmetic does far better.
      EXPECT_THAT(scores, Pointwise(FloatNear(1e-4), expected)) << spec;
    }
  }
};

TEST_P(Vectors, Scores) {
  for (const char* name : {"turbo3", "turbo4", "turbo3_tcq", "qjl", "polar", "polar_qjl"}) {
    const json file = read(std::string("vectors/") + name);
    expect_scores(std::format("format:{}/residual:{}", file["kernel"].get<std::string>(),
                              file.value("use_qjl", 0)),
                  file[file.contains("q") ? "q" : "q_sketch"], file["k_blocks"],
                  file["expected_scores"]);
  }
  const json file = read("vectors/polar_preht");
  expect_scores("format:polar_preht", file["hq"], file["k_blocks"], file["expected_scores"]);
  expect_scores("format:polar_preht/residual:1", file["hq"], file["k_blocks_qjl"],
                file["expected_scores_qjl"]);
}

TEST_P(Vectors, FusedAttention) {
  for (const std::string name : {"tbq", "tbq_causal", "polar", "polar_causal"}) {
    const json file = read("vectors/fused_attn_qjl_" + name);
    ASSERT_FALSE(file["cases"].empty());
    for (const json& c : file["cases"]) {
      const std::string spec = std::format(
          "kv_attn/v:{}/n_kv:{}/h:{}/hkv:{}/causal:{}/pos:{}/residual:{}/scale:{}",
          name.starts_with("tbq") ? "tbq3" : "polar", c.value("n_kv", 0), c.value("n_heads", 0),
          c.value("n_kv_heads", 0), c.value("causal", 0), c.value("q_pos_base", 0),
          file.value("use_qjl", 0), file.value("sm_scale", 0.));
      for (const Floats& output :
           run<float>(spec, c["q_sketch"].get<Floats>(), c["k_blocks"].get<Bytes>(),
                      c["v_blocks"].get<Bytes>())) {
        EXPECT_THAT(output, Pointwise(FloatNear(1e-5), c["expected_out"].get<Floats>())) << spec;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Vectors, every_kv_backend(), backend_name);

class EncoderVectors : public Vectors {};

TEST_P(EncoderVectors, MatchByteForByte) {
  const json file = read("vectors/encode");
  const uint64_t seed = std::stoull(file["projection_seed"].get<std::string>(), nullptr, 16);
  for (const std::string name :
       {"turbo3", "turbo4", "turbo3_tcq", "tbq3", "qjl", "polar", "polar_qjl"}) {
    const std::string spec = std::format("kv_encode/format:{}/n:8/seed:{}",
                                         name == "polar_qjl" ? "polar/residual:1" : name, seed);
    for (const Bytes& encoded : run<uint8_t>(spec, file["x"].get<Floats>())) {
      EXPECT_EQ(encoded, file[name].get<Bytes>()) << spec;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, EncoderVectors, testing::Values("scalar", "native"), backend_name);

TEST(Tables, AreThePublishedOnes) {
  if (!published()) GTEST_SKIP() << "the published tables are not here";
  const json file = read("constants");
  const std::map<std::string, std::span<const float>> tables = {
      {"turbo3_centroids", kv::kTurbo3Centroids},
      {"turbo3_thresholds", kv::kTurbo3Thresholds},
      {"turbo4_centroids", kv::kTurbo4Centroids},
      {"turbo4_thresholds", kv::kTurbo4Thresholds},
      {"polar_centroids", kv::kPolarCentroids},
      {"polar_thresholds", kv::kPolarThresholds},
      {"tbq3_centroids", kv::kTbq3Centroids},
      {"tcq_codebook", kv::kTrellisCodebook},
      {"signs128_pre", kv::kSignsBefore},
      {"signs128_post", kv::kSignsAfter},
      {"signs32", kv::kSigns32},
      {"polar_residual_signs", kv::kResidualSigns}};
  for (const auto& [name, table] : tables) {
    EXPECT_EQ(Floats(table.begin(), table.end()), file[name].get<Floats>()) << name;
  }

  const json encode = read("vectors/encode");
  const kv::Codec codec(kv::Format::qjl, {.seed = 0xCAFEBABE12345678});
  const std::span<const float> matrix = codec.projection();
  EXPECT_THAT(Floats(matrix.begin(), matrix.begin() + 16),
              Pointwise(testing::FloatEq(), encode["projection_first"].get<Floats>()));
  EXPECT_THAT(Floats(matrix.end() - 16, matrix.end()),
              Pointwise(testing::FloatEq(), encode["projection_last"].get<Floats>()));
}

}  // namespace
}  // namespace bench::test
