// Installs, moves the tree, and uses it from outside as the manual says.
#include <gmock/gmock.h>

#include "benchmarks/harness/spec.h"
#include "benchmarks/harness/text.h"
#include "tests/support/cases.h"
#include "tests/support/command.h"

#include <format>

namespace bench::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Package : public testing::Test {
 protected:
  void SetUp() override {
    if (find_workload("matmul") == nullptr || find_workload("softmax") == nullptr)
      GTEST_SKIP() << "needs the matmul and tensor families";
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the examples aren't built with the sanitizers that this library needs";
#endif
  }

  /// Runs in the scratch folder and returns the output.
  std::string expect_success(const std::string& command) const {
    const Outcome outcome = shell("cd " + shell_word(scratch_ / "") + " && " + command);
    EXPECT_EQ(outcome.status, 0) << command << "\n" << outcome.out << outcome.err;
    return outcome.out;
  }

  void install(const std::vector<std::string>& components) const {
    for (const std::string& component : components) {
      expect_success(
          std::format("cmake --install {} --strip --prefix \"$PWD/first\" --component {}",
                      shell_word(build_dir().string()), component));
    }
    expect_success("mv first moved");
  }

  void build_example(const std::string& name) const {
    expect_success(
        std::format("cp -r {}/examples/{} source && cmake -S source -B {} "
                    "-DCMAKE_PREFIX_PATH=\"$PWD/moved\" && cmake --build {} && rm -r source",
                    shell_word(source_dir().string()), name, name, name));
  }

  Scratch scratch_;
};

TEST_F(Package, TheLibraryAloneServesCMakeAndPkgConfig) {
  install({"library"});
  EXPECT_THAT(expect_success("find moved | grep -v /share/"), Not(HasSubstr("bench")));
  build_example("application");
  EXPECT_THAT(expect_success("application/classify"),
              HasSubstr("Sample 21 is class 42 with probability 0.921"));
  EXPECT_THAT(
      expect_success("c++ -std=c++23 " + shell_word(source_dir().string()) +
                     "/examples/application/classify.cc $(PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig "
                     "pkg-config --cflags --libs kernels) && ./a.out"),
      HasSubstr("class 42"));
  expect_success(
      "(cd moved/include && find . -name '*.h' | sed 's/.*/#include \"&\"/') | c++ -std=c++23 "
      "-Imoved/include -fsyntax-only -xc++ -");
}

TEST_F(Package, TheGpuLibrariesServeAPlainCxxProgram) {
  install({"library"});
  const std::string built =
      expect_success("ls moved/lib | sed -n 's/libkernels_\\(cuda\\|hip\\).a/\\1/p'");
  if (built.empty()) GTEST_SKIP() << "neither is built";
  build_example("gpu");
  for (const std::string platform : {"cuda", "hip"}) {
    if (built.find(platform) == std::string::npos) continue;
    EXPECT_THAT(expect_success("gpu/softmax_" + platform + " 2>&1 || true"),
                testing::AnyOf(HasSubstr("0.25 0.25"), HasSubstr("there is no")));
  }
}

TEST_F(Package, TheBundleIsSmallAndNeedsOnlyGlibc) {
  install({"bundle"});
  EXPECT_LT(std::stoi(expect_success("du -sm moved")), 64);
  EXPECT_EQ(
      expect_success("ldd moved/bin/* moved/lib/kernels_bench/modules/*.so | grep '=>' | grep -v "
                     "-e /moved/ -e 'lib\\(c\\|m\\|dl\\|rt\\|pthread\\)\\.so' || true"),
      "");
  EXPECT_THAT(
      expect_success(
          "cd / && \"$OLDPWD\"/moved/bin/kernels_bench --check --case=matmul/m:9/n:8/k:7/native"),
      HasSubstr("1 verified"));
}

TEST_F(Package, InstalledPeersLoadAsTheBuiltOnesDo) {
  install({"bundle", "peers"});
  const std::string flags = " --list_backends | grep -v -e 'not built' -e ^mkl | cut -d, -f1";
  EXPECT_EQ(expect_success("moved/bin/kernels_bench" + flags),
            expect_success("kernels_bench" + flags));
}

TEST_F(Package, AUsersBackEndAndWorkloadBuildAgainstIt) {
  install({"bundle", "sdk"});
  build_example("backend");
  EXPECT_THAT(expect_success("moved/bin/kernels_bench --check --module=backend/mine.so "
                             "--case=matmul/m:9/n:8/k:7/mine"),
              HasSubstr("1 verified"));
  build_example("workload");
  EXPECT_THAT(expect_success("workload/dot_bench --case=dot/n:1000 --benchmark_min_time=0.001"),
              HasSubstr("1 verified and timed"));
}

}  // namespace
}  // namespace bench::test
