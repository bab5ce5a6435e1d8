// Case text, case files, flags and .npy files.
#include <cmath>
#include <set>

#include "benchmarks/harness/input.h"
#include "benchmarks/harness/npy.h"
#include "benchmarks/harness/suites.h"
#include "benchmarks/harness/text.h"
#include "benchmarks/harness/values.h"
#include "tests/harness/puppets.h"

namespace bench::test {
namespace {

using Input = Puppets;
using testing::ElementsAre;

std::vector<std::string> names_of(const std::vector<Instance>& cases) {
  std::vector<std::string> names(cases.size());
  std::ranges::transform(cases, names.begin(), &Instance::name);
  return names;
}

TEST(Cases, HaveOneCanonicalName) {
  EXPECT_THAT(names_of(parse_cases(" MatMul / dtype:BF16/K: 3/batch:1/n:+2/m:01/act:none/ta:1/")),
              ElementsAre("matmul/m:1/n:2/k:3/ta:1/dtype:bf16"));
  EXPECT_EQ(canonical_value(Key::real("alpha"), "0.2500"), "0.25");
  EXPECT_EQ(canonical_value(Key::shape("shape"), "10 x 020"), "10x20");
}

TEST(Cases, Sweep) {
  EXPECT_THAT(names_of(parse_cases("matmul/m:3..13,7/n:1/k:1")),
              ElementsAre("matmul/m:3/n:1/k:1", "matmul/m:6/n:1/k:1", "matmul/m:12/n:1/k:1",
                          "matmul/m:7/n:1/k:1"));
}

TEST(Cases, RandomOnesAreSeededSpreadAndReadBackAsThemselves) {
  for (const Workload* workload : workloads()) {
    Random random(5);
    Random again(5);
    std::set<int> decades;
    for (int count = 0; count < 12; ++count) {
      const Instance drawn = draw_case(*workload, random, 1e-6, 50e-3);
      EXPECT_EQ(drawn.name, draw_case(*workload, again, 1e-6, 50e-3).name);
      EXPECT_EQ(parse_cases(drawn.name).front().values, drawn.values);
      decades.insert(static_cast<int>(std::floor(std::log10(drawn.nominal_seconds))));
    }
    EXPECT_GE(decades.size(), 2) << workload->op;
  }
}

TEST_F(Input, AFileAsPeopleSaveItReadsLikeACleanOne) {
  const auto clean = names_of(parse_case_list("matmul/m:1/n:2/k:3\nmatmul/m:4/n:5/k:6\n", "clean"));
  for (const char* text :
       {"\xEF\xBB\xBF# title\r\n\r\n\tMATMUL/m:1/n:2/k:3  # note\r\nmatmul/m: 4/n:5/k:6",
        "matmul/m:1/n:2/k:3\rmatmul/m:4/n:5/k:6\r"}) {
    EXPECT_EQ(
        names_of(parse_case_list(read_text_file(scratch_.write("saved.txt", text), 1000), "saved")),
        clean);
  }
}

TEST_F(Input, ABadCaseIsRefusedWithItsCause) {
  const std::map<std::string, std::string> causes = {
      {"matmull/m:1", "did you mean 'matmul'"},
      {"matmul/m:1/n:1/k:1/bach:2", "did you mean 'batch'"},
      {"matmul/m:1/n:1/k:1/dtype:fp16", "did you mean 'f16'"},
      {"matmul/m:1/n:1", "key 'k' is missing"},
      {"matmul/m:1/m:2/n:1/k:1", "given twice"},
      {"matmul/m:0/n:1/k:1", "m has 0, but must be at least 1"},
      {"matmul/m:-4/n:1/k:1", "m has -4"},
      {"matmul/m:1.5/n:1/k:1", "not a whole number"},
      {"matmul/m:1,024/n:1/k:1", "ambiguous"},
      {"matmul/m:99999999999999999999/n:1/k:1", "overflows"},
      {"matmul/m:999999999999/n:999999999999/k:1", "overflow"},
      {"matmul/m:9000000/n:9000000/k:1", "of memory"},
      {"matmul/m:8..4/n:1/k:1", "must double"},
      {"matmul/m:1..1000000/n:1..1000000/k:1..1000000/batch:1..1000000", "more than 100000 cases"},
      {"matmul/m:1/n:1/k:1/nativ", "did you mean 'native'"}};
  for (const auto& [spec, cause] : causes)
    expect_rejected("kernels_bench --backends=native --case=" + spec, cause);
}

TEST_F(Input, ABadFlagIsRefusedWithItsCause) {
  const std::map<std::string, std::string> causes = {
      {"--backends=natve", "did you mean 'native'? (valid: "},
      {"--ops=matmu", "did you mean 'matmul'"},
      {"--benchmark_filter=nothing", "matches no row"},
      {"'--benchmark_filter=a('", "not a valid regular expression"},
      {"--exclude=.", "matches no row"},
      {"--treads=2", "did you mean '--threads'"},
      {"--threads=0", "--threads"},
      {"--isa=mmx", "instruction set"},
      {"--shard=0/2", "--shard"},
      {"--seed=-1", "--seed"},
      {"--benchmark_min_time=soon", "--benchmark_min_time"},
      {"--module=/no/such.so", "no file"},
      {"--random_cases=1000000", "--random_cases"},
      {"--cases=" + (scratch_ / "absent.txt"), "No such file"},
      {"--cases=" + scratch_.write("wide.txt", std::string("\xFF\xFEm\0a\0", 6)), "UTF-16"},
      {"--cases=" + scratch_.write("bad.txt", "# one\n\nmatmul/m:x/n:1/k:1\n"), "bad.txt:3: "}};
  for (const auto& [flag, cause] : causes) expect_rejected(command({"honest"}, flag), cause);
}

TEST_F(Input, ShardsAndFiltersPartitionTheRows) {
  const auto rows = [&](const std::string& flags) {
    return shell(
               command({"honest"}, "--benchmark_list_tests --case=matmul/m:1,2,3/n:1/k:1 " + flags))
        .out;
  };
  EXPECT_EQ(rows("--shard=1/2"), "matmul/m:1/n:1/k:1/honest\nmatmul/m:3/n:1/k:1/honest\n");
  EXPECT_EQ(rows("--shard=2/2"), "matmul/m:2/n:1/k:1/honest\n");
  EXPECT_EQ(rows("--benchmark_filter=-m:2"), rows("--shard=1/2"));
  EXPECT_EQ(rows("--exclude=m:2 --benchmark_filter="), rows("--shard=1/2"));
}

TEST_F(Input, DumpedInputsReproduceTheOutputUnderAnotherSeed) {
  run({"honest"}, "--check --seed=1 --dump_dir=" + (scratch_ / "first"));
  run({"honest"}, "--check --seed=2 --dump_dir=" + (scratch_ / "other"));
  run({"honest"}, "--check --seed=2 --input_dir=" + (scratch_ / "first") +
                      " --dump_dir=" + (scratch_ / "again"));
  EXPECT_EQ(read_file(scratch_ / "again/out.honest.npy"),
            read_file(scratch_ / "first/out.honest.npy"));
  EXPECT_NE(read_file(scratch_ / "other/out.honest.npy"),
            read_file(scratch_ / "first/out.honest.npy"));

  const std::string from_first = " --input_dir=" + (scratch_ / "first");
  expect_rejected(command({"honest"}, "--case=matmul/m:6/n:5/k:4" + from_first),
                  "has shape (1, 4, 6), but tensor a is (1, 6, 4)");
  expect_rejected(command({"honest"}, "--case=" + kSmallCase + "/dtype:f64" + from_first),
                  "has type '<f4'");
  std::filesystem::resize_file(scratch_ / "first/b.npy", 140);
  expect_rejected(command({"honest"}, from_first), "12 bytes of data");
  scratch_.write("first/a.npy", "a,b\n1,2\n");
  expect_rejected(command({"honest"}, from_first), "not an .npy file");
  expect_rejected(
      command({"honest"}, "--case=matmul/m:1,2/n:1/k:1 --dump_dir=" + (scratch_ / "two")),
      "one case");
}

TEST_F(Input, NpyFilesMayBeColumnMajorAndBigEndian) {
  const std::string header = "{'descr': '>i8', 'fortran_order': True, 'shape': (2, 3), }\n";
  std::string contents =
      std::string("\x93NUMPY\x01\0", 8) + static_cast<char>(header.size()) + '\0' + header;
  for (const int value : {0, 3, 1, 4, 2, 5})
    contents += std::string(7, '\0') + static_cast<char>(value);
  Tensor tensor({"x", DType::i64, {1, 2, 3}});
  read_npy(scratch_.write("x.npy", contents), tensor);
  EXPECT_THAT(tensor.values(), ElementsAre(0, 1, 2, 3, 4, 5));
}

}  // namespace
}  // namespace bench::test
