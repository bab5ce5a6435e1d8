// Runs a back end on inputs that a test supplies, rather than on a workload's random ones.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "benchmarks/harness/loader.h"
#include "benchmarks/harness/spec.h"
#include "tests/support/cases.h"

namespace bench::test {

/// The parameter names the back end. `native` is opened once for each instruction set, and the GPU
/// kernels' emulation once for each of its devices.
class GivenInputs : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string& name = GetParam();
    if (name == "emulated") variants_ = {"warp 32", "warp 64"};
    if (name == "native") {
      variants_.clear();
      for (const kernels::Isa isa : kernels::available_isas()) variants_.emplace_back(name_of(isa));
    }
    try {
      open(variants_.front());
    } catch (const std::exception& error) {
      if (name == "native" || ((name == "scalar" || name == "emulated") && exists(module()))) throw;
      GTEST_SKIP() << error.what();
    }
  }

  bool implements(const std::string& op) const { return backend_->implements(op); }

  /// Each variant's output.
  template <class Out, class... Inputs>
  std::vector<std::vector<Out>> run(const std::string& spec, const std::vector<Inputs>&... inputs) {
    const Instance instance = parse_cases(spec).at(0);
    const std::array<const void*, sizeof...(inputs)> pointers = {inputs.data()...};
    const std::array<size_t, sizeof...(inputs)> sizes = {inputs.size() * sizeof(Inputs)...};
    for (size_t index = 0; index < sizes.size(); ++index) {
      kernels::require(static_cast<int64_t>(sizes[index]) == instance.inputs.at(index).bytes(),
                       spec, ": input ", index, " has the wrong size");
    }
    std::vector<std::vector<Out>> outputs;
    for (const std::string& variant : variants_) {
      if (variants_.size() > 1) open(variant);
      std::vector<Out>& output = outputs.emplace_back(instance.output.shape.elements(), Out{99});
      const Buffers buffers = {pointers.data(), output.data()};
      backend_->prepare(instance, buffers).run(buffers);
    }
    return outputs;
  }

 private:
  static std::filesystem::path module() {
    return build_dir() / (GetParam() == "emulated" ? "tests/gpu" : "modules") /
           (GetParam() + ".so");
  }

  /// One at a time, since opening a GPU's module makes its device the current one.
  void open(const std::string& variant) {
    backend_ = load_module(module(), {.threads = 3,
                                      .check_only = true,
                                      .isa = GetParam() == "native" ? variant : "",
                                      .device = GetParam() == "emulated" ? variant : "",
                                      .validate_device = true});
  }

  std::vector<std::string> variants_ = {""};
  std::unique_ptr<Backend> backend_;
};

inline auto every_kv_backend() {
  return testing::Values("scalar", "native", "vulkan", "vulkan_baseline", "emulated", "cuda",
                         "hip");
}

inline std::string backend_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace bench::test
