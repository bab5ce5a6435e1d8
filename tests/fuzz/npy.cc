// .npy files, for tensors of a few types and shapes.
#include "benchmarks/harness/npy.h"
#include "tests/fuzz/fuzzer.h"

void bench::fuzz::parse(std::string_view input) {
  const std::string path = file_with(input);
  for (const TensorSpec& spec :
       {TensorSpec{"x", DType::f32, {2, 3}}, TensorSpec{"x", DType::u8, {}},
        TensorSpec{"x", DType::f16, {2, 1, 2}}}) {
    try {
      check_npy(path, spec);
    } catch (const UsageError&) {
      continue;
    }
    Tensor tensor(spec, Placement::against_guard_page);
    read_npy(path, tensor);
    expect(tensor.guards_intact());
  }
}
