// The CPU back ends against the references, at sizes below, at and above each tile and chunk.
#include "tests/support/cases.h"

#include <gtest/gtest.h>

#include "benchmarks/harness/trial.h"
#include "benchmarks/workloads/kv_rows.h"

namespace bench::test {
namespace {

TEST(Native, ScoresAtTileEdges) {
  expect_correct("native",
                 "kv_score/format:turbo3,turbo4,turbo3_tcq,qjl,polar,polar_preht/"
                 "n_kv:1,7,8,9,16,31,32,33,64,65/h:2/hkv:2");
  expect_correct("native", "kv_score/format:polar,polar_preht/n_kv:5,70/h:3/residual:1");
}

TEST(Native, ScoresOfEveryGroupSize) {
  expect_correct("native",
                 "kv_score/format:turbo3,turbo4,turbo3_tcq,qjl/n_kv:41/h:2,3,4,5,7,8,9,17");
}

TEST(Native, ScoresSharedAmongThreads) {
  expect_correct("native", "kv_score/format:turbo4,qjl/n_kv:2001/h:4/hkv:1,2,4");
}

TEST(Native, AttentionAtTileAndChunkEdges) {
  expect_correct("native",
                 "kv_attn/v:tbq3,polar/n_kv:1,8,9,12,13,31,32,33,256,257,288,289/h:2/hkv:2");
  expect_correct("native", "kv_attn/v:polar/n_kv:3,300/h:2,3,4,7,8,9/residual:1");
  expect_correct("native", "kv_attn/v:tbq3/n_kv:1500/h:2,8,10/hkv:1,2");
}

TEST(Native, AttentionUnderAMask) {
  expect_correct("native", "kv_attn/v:tbq3,polar/n_kv:5,70/h:6/hkv:2/sq:7/causal:1");
  expect_correct("native", "kv_attn/v:tbq3/n_kv:900/h:2/sq:3/causal:1/pos:-9,-2,0,30,255,600,5000");
}

TEST(Native, Encoders) {
  expect_correct("native", "kv_encode/format:turbo3,turbo4,qjl,polar,tbq3/n:1,5,16,17,33,200");
  expect_correct("native", "kv_encode/format:turbo3_tcq/n:1,9");
  expect_correct("native", "kv_encode/format:polar/n:200/residual:1");
}

TEST(RandomCases, AreCorrect) {
  for (const char* op : {"kv_score", "kv_attn", "kv_encode"}) {
    expect_random_cases_correct("native", op, 30);
    expect_random_cases_correct("scalar", op, 20);
  }
}

TEST(EncodeWorkload, RejectsAFlipOfAnyByte) {
  for (const Instance& instance :
       parse_cases("kv_encode/format:turbo3,turbo4,turbo3_tcq,qjl,polar,tbq3/n:1")) {
    const KvEncodeCase c(instance);
    Trial trial(instance, 1);
    auto* const bytes = trial.buffers().out<uint8_t>();
    plain::Encoder<float>(c.format, false, c.seed).encode(trial.buffers().in<float>(0), bytes);
    EXPECT_EQ(trial.inspect().failure, "") << instance.name;
    for (int index = 0; index < row_bytes(c.format); ++index) {
      bytes[index] ^= 1 << index % 8;
      EXPECT_NE(trial.inspect().failure, "") << instance.name << ", byte " << index;
      bytes[index] ^= 1 << index % 8;
    }
  }
}

}  // namespace
}  // namespace bench::test
