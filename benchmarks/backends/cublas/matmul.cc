// cuBLASLt's matrices are column-major, so it is asked for cᵀ = bᵀ·aᵀ, with b as its first operand.
#include <cublasLt.h>

#include "benchmarks/backends/cublas/product.h"
#include "benchmarks/backends/gpu/search.h"
#include "benchmarks/backends/shared/library_specs.h"
#include "kernels/gpu/matmul_schedule.h"
#include "kernels/matmul/checks.h"

namespace bench {
namespace {

using kernels::MatmulSpec;

/// What the manual recommends for Hopper, and more than earlier GPUs use.
constexpr uint64_t kWorkspaceBytes = 32 << 20;
constexpr int kMostAlgorithms = 32;

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = std::string(call) + ": " + cublasLtGetStatusName(status);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH)
    throw Unsupported(message);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw gpu::BeyondDevice(message);
  throw gpu::Error(message);
}

#define CALL(name, ...) check(cublasLt##name(__VA_ARGS__), "cublasLt" #name)

cudaDataType_t type_of(DType dtype) {
  return std::array{CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_16BF}[static_cast<size_t>(dtype)];
}

using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;

/// Of a batch of row-major matrices.
Layout layout_of(DType dtype, int64_t rows, int64_t columns, int64_t batch,
                 const kernels::MatrixStrides& strides) {
  const int64_t row = strides.row.value_or(columns);
  const auto count = static_cast<int32_t>(batch);
  const int64_t offset = strides.batch.value_or(rows * row);
  cublasLtMatrixLayout_t raw = nullptr;
  CALL(MatrixLayoutCreate, &raw, type_of(dtype), columns, rows, row);
  Layout layout(raw, cublasLtMatrixLayoutDestroy);
  if (batch == 1) return layout;
  CALL(MatrixLayoutSetAttribute, raw, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof(count));
  CALL(MatrixLayoutSetAttribute, raw, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &offset,
       sizeof(offset));
  return layout;
}

/// One way to divide the work between the library and a pass after it.
class Product {
 public:
  /// With `sums`, the library writes its unrounded results there, and the pass does the rest.
  Product(const MatmulSpec& spec, const gpu::MatmulFusions& fusions, void* sums)
      : spec_(spec), fusions_(fusions) {
    const bool wide = spec.dtype == DType::f64;
    const DType sum_type = wide ? DType::f64 : DType::f32;
    pass_ = gpu::product::output_for(spec);
    pass_.partials = sums;
    cublasLtHandle_t handle = nullptr;
    CALL(Create, &handle);
    handle_.reset(handle, cublasLtDestroy);

    // Only COMPUTE_32F_FAST_TF32 lets the library round f32 inputs.
    cublasLtMatmulDesc_t operation = nullptr;
    CALL(MatmulDescCreate, &operation,
         wide              ? CUBLAS_COMPUTE_64F
         : spec.allow_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                           : CUBLAS_COMPUTE_32F,
         type_of(sum_type));
    operation_.reset(operation, cublasLtMatmulDescDestroy);
    set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSA, spec.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<int32_t>(CUBLASLT_MATMUL_DESC_TRANSB, spec.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    a_ = spec.transpose_a ? layout_of(spec.dtype, spec.k, spec.m, spec.batch, spec.a_strides)
                          : layout_of(spec.dtype, spec.m, spec.k, spec.batch, spec.a_strides);
    b_ = spec.transpose_b ? layout_of(spec.dtype, spec.n, spec.k, spec.batch, spec.b_strides)
                          : layout_of(spec.dtype, spec.k, spec.n, spec.batch, spec.b_strides);
    if (sums != nullptr) {
      c_ = layout_of(sum_type, spec.m, spec.n, spec.batch, {.row = pass_.partial_length()});
      return;
    }
    c_ = layout_of(spec.dtype, spec.m, spec.n, spec.batch, spec.c_strides);
    const bool relu = spec.activation == Activation::relu;
    set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE,
                  spec.bias ? (relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS)
                            : (relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT));
  }

  std::vector<cublasLtMatmulHeuristicResult_t> suggestions() {
    cublasLtMatmulPreference_t preference = nullptr;
    CALL(MatmulPreferenceCreate, &preference);
    const std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> owner(preference,
                                                                  cublasLtMatmulPreferenceDestroy);
    CALL(MatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
         &kWorkspaceBytes, sizeof(kWorkspaceBytes));
    // The other schemes round the parts of a split sum to the output's type.
    const uint32_t schemes = size_of(spec_.dtype) == 2 && pass_.partials == nullptr
                                 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                 : CUBLASLT_REDUCTION_SCHEME_MASK;
    CALL(MatmulPreferenceSetAttribute, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         &schemes, sizeof(schemes));
    // The search reads the bias's alignment from its address.
    const gpu::Buffer aligned(1);
    set_bias(aligned.data());
    std::vector<cublasLtMatmulHeuristicResult_t> results(kMostAlgorithms);
    int count = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle_.get(), operation_.get(), b_.get(), a_.get(), c_.get(), c_.get(), preference,
        kMostAlgorithms, results.data(), &count);
    // An epilogue that the type doesn't have may be refused in either way.
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return {};
    check(status, "cublasLtMatmulAlgoGetHeuristic");
    results.resize(count);
    std::erase_if(results,
                  [](const auto& result) { return result.state != CUBLAS_STATUS_SUCCESS; });
    return results;
  }

  void run(const cublasLtMatmulHeuristicResult_t& choice, const gpu::Arguments& arguments,
           void* workspace, gpu::Stream stream) {
    const gpu::product::Output output = gpu::product::bind(pass_, spec_, fusions_, arguments);
    const bool fused = output.partials == nullptr;
    void* const target = fused ? output.data : output.partials;
    const std::array<double, 2> wide = {fused ? spec_.alpha : 1, fused ? spec_.beta : 0};
    const std::array<float, 2> narrow = {static_cast<float>(wide[0]), static_cast<float>(wide[1])};
    const auto factor = [&](int index) -> const void* {
      if (spec_.dtype == DType::f64) return &wide[index];
      return &narrow[index];
    };
    set_bias(output.bias);
    CALL(Matmul, handle_.get(), operation_.get(), factor(0), arguments.in(1), b_.get(),
         arguments.in(0), a_.get(), factor(1), wide[1] != 0 ? output.addend : target, c_.get(),
         target, c_.get(), &choice.algo, workspace, choice.workspaceSize,
         static_cast<cudaStream_t>(stream.handle));
    if (!fused) gpu::product::merge_splits(spec_.dtype, output, 1, stream);
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): of a pointer too
    CALL(MatmulDescSetAttribute, operation_.get(), attribute, static_cast<const void*>(&value),
         sizeof(T));
  }

  void set_bias(const void* bias) {
    if (spec_.bias && pass_.partials == nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  MatmulSpec spec_;
  gpu::MatmulFusions fusions_;
  gpu::product::Output pass_;
  std::shared_ptr<cublasLtContext> handle_;
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation_;
  Layout a_, b_, c_;
};

void build(gpu::Plan& plan, const MatmulSpec& spec, const gpu::MatmulFusions& fusions) {
  gpu::require_31_bits(std::max({spec.m, spec.n, spec.k, spec.batch}) + gpu::kIndexRoom,
                       "a side of the product");
  std::vector<Algorithm> algorithms;
  const auto add = [&](const char* label, void* sums) {
    const auto product = std::make_shared<Product>(spec, fusions, sums);
    int rank = 0;
    for (const cublasLtMatmulHeuristicResult_t& choice : product->suggestions()) {
      algorithms.push_back(
          {"suggestion " + std::to_string(++rank) + label,
           static_cast<int64_t>(choice.workspaceSize),
           [=](const gpu::Arguments& arguments, void* workspace, gpu::Stream stream) {
             product->run(choice, arguments, workspace, stream);
           }});
    }
  };
  // The library has no SiLU, and its GELU is the tanh form, which is off by up to 5e-4.
  if (spec.activation <= Activation::relu && !fusions.gate) add("", nullptr);
  // A pass also opens the algorithms that have no epilogue.
  if (algorithms.empty() || spec.bias || spec.activation != Activation::none) {
    const int64_t count = spec.batch * spec.m * kernels::round_up(spec.n, 4);
    if (count <= INT32_MAX)
      add(" and a pass", plan.scratch<std::byte>(count * (spec.dtype == DType::f64 ? 8 : 4)));
  }

  const auto [a, b, c] = kernels::gemm::validate(spec);
  std::vector<int64_t> sizes = {a, b};
  if (spec.bias) sizes.push_back(spec.n);
  sizes.insert(sizes.end(), 1 + (fusions.addend ? 1 : 0) + (fusions.gate ? 1 : 0), c);
  for (int64_t& size : sizes) size *= size_of(spec.dtype);
  take_fastest(plan, sizes, algorithms, "cuBLASLt has no algorithm for it");
}

const GpuOperation kMatmul("matmul", [](const Request& request) {
  return cublas_product(spec_of(MatmulCase(request)), {});
});

}  // namespace

gpu::Recipe cublas_product(const MatmulSpec& spec, const gpu::MatmulFusions& fusions) {
  return {"cublas", 0,
          [=](gpu::Plan& plan, const gpu::DeviceInfo& /*device*/) { build(plan, spec, fusions); }};
}

}  // namespace bench
