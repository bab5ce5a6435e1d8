#include "benchmarks/backends/cudnn/graph.h"

namespace bench::cudnn {
namespace {

/// Of each graph. An engine that is compiled as it is built takes a second or so.
constexpr size_t kMostEngines = 24;
constexpr int64_t kMostSuggestions = 256;

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  const std::string message = std::string(call) + ": " + cudnnGetErrorString(status);
  // cuDNN has no pattern to match many a valid graph against, and then calls it a bad parameter.
  const int category = CUDNN_STATUS_CATEGORY(status);
  if (category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM)
    throw Unsupported(message);
  throw gpu::Error(message);
}

#define CALL(name, ...) check(cudnn##name(__VA_ARGS__), "cudnn" #name)

std::vector<cudnnBackendDescriptor_t> raw_of(const std::vector<Descriptor>& descriptors) {
  std::vector<cudnnBackendDescriptor_t> raw(descriptors.size());
  std::ranges::transform(descriptors, raw.begin(), &Descriptor::raw);
  return raw;
}

Notes notes_of(const Descriptor& engine) {
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> listed{};
  const int64_t count = engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                   listed.size(), listed.data());
  Notes notes;
  for (int64_t index = 0; index < std::min(count, std::ssize(listed)); ++index)
    notes.set(listed[index]);
  return notes;
}

}  // namespace

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) {
  cudnnBackendDescriptor_t raw = nullptr;
  CALL(BackendCreateDescriptor, type, &raw);
  raw_.reset(raw, cudnnBackendDestroyDescriptor);
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                            int64_t count, const void* values) {
  CALL(BackendSetAttribute, raw(), name, type, count, values);
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Shape& numbers) {
  return set(name, CUDNN_TYPE_INT64, numbers.rank(), numbers.begin());
}

Descriptor& Descriptor::link(cudnnBackendAttributeName_t name,
                             const std::vector<Descriptor>& others) {
  linked_.insert(linked_.end(), others.begin(), others.end());
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(others),
             static_cast<const void*>(raw_of(others).data()));
}

Descriptor& Descriptor::finalize() {
  CALL(BackendFinalize, raw());
  return *this;
}

int64_t Descriptor::get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                        int64_t room, void* values) const {
  int64_t count = 0;
  CALL(BackendGetAttribute, raw(), name, type, room, &count, values);
  return count;
}

std::vector<Descriptor> Descriptor::get(cudnnBackendAttributeName_t name,
                                        cudnnBackendDescriptorType_t type, int64_t most) const {
  // cuDNN fills in descriptors that the caller has made.
  std::vector<Descriptor> values;
  while (std::ssize(values) < most) values.emplace_back(type).linked_.push_back(*this);
  const int64_t count =
      get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, static_cast<void*>(raw_of(values).data()));
  values.erase(values.begin() + std::min(count, most), values.end());
  return values;
}

Tensor Graph::tensor(cudnnDataType_t type, const Shape& shape, const Shape& strides, bool by_value,
                     decltype(Binding::address) address) {
  Descriptor descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  descriptor.set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, {++last_id_})
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {by_value ? 16 : 32})
      .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, address == nullptr)
      .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, by_value)
      .finalize();
  if (address != nullptr) bindings_.push_back({last_id_, std::move(address)});
  return {descriptor, shape, strides};
}

Tensor Graph::argument(int index, cudnnDataType_t type, const Shape& shape, const Shape& strides) {
  return tensor(type, shape, strides, false, [index](const gpu::Arguments& arguments) {
    return index < 0 ? arguments.out() : arguments.in(index);
  });
}

Tensor Graph::constant(const void* address, const Shape& shape, const Shape& strides) {
  return tensor(CUDNN_DATA_FLOAT, shape, strides, false,
                [address](auto& /*arguments*/) { return address; });
}

Tensor Graph::scalar(float value) {
  return tensor(
      CUDNN_DATA_FLOAT, {1, 1, 1, 1}, {1, 1, 1, 1}, true,
      [held = std::make_shared<float>(value)](auto& /*arguments*/) { return held.get(); });
}

Tensor Graph::scalar(int32_t value) {
  return tensor(
      CUDNN_DATA_INT32, {1, 1, 1, 1}, {1, 1, 1, 1}, true,
      [held = std::make_shared<int32_t>(value)](auto& /*arguments*/) { return held.get(); });
}

Tensor Graph::inner(const Shape& shape, const Shape& strides, cudnnDataType_t type) {
  return tensor(type, shape, strides, false, nullptr);
}

void Graph::add(Descriptor operation) { operations_.push_back(operation.finalize()); }

Tensor Graph::pointwise(cudnnPointwiseMode_t mode, const std::vector<Tensor>& inputs,
                        const Tensor& result, cudnnDataType_t precision, int64_t axis) {
  Descriptor function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
  function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
      .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, precision);
  if (axis >= 0) function.set(CUDNN_ATTR_POINTWISE_AXIS, {axis});
  Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function.finalize()})
      .link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {result.descriptor});
  constexpr std::array kInputs = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC,
                                  CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                  CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
  for (size_t index = 0; index < inputs.size(); ++index)
    operation.link(kInputs[index], {inputs[index].descriptor});
  add(operation);
  return result;
}

Tensor Graph::reduce(cudnnReduceTensorOp_t mode, const Tensor& x, const Tensor& result) {
  Descriptor function(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
  function.set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, mode)
      .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  add(Descriptor(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
          .link(CUDNN_ATTR_OPERATION_REDUCTION_DESC, {function.finalize()})
          .link(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, {x.descriptor})
          .link(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, {result.descriptor}));
  return result;
}

Tensor Graph::multiply(const Tensor& a, const Tensor& b, const Tensor& result) {
  Descriptor function(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
  function.set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
  add(Descriptor(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
          .link(CUDNN_ATTR_OPERATION_MATMUL_DESC, {function.finalize()})
          .link(CUDNN_ATTR_OPERATION_MATMUL_ADESC, {a.descriptor})
          .link(CUDNN_ATTR_OPERATION_MATMUL_BDESC, {b.descriptor})
          .link(CUDNN_ATTR_OPERATION_MATMUL_CDESC, {result.descriptor}));
  return result;
}

std::vector<Algorithm> Graph::algorithms(const std::string& label,
                                         const std::function<bool(const Notes&)>& accepts) const {
  cudnnHandle_t raw_handle = nullptr;
  CALL(Create, &raw_handle);
  const std::shared_ptr<cudnnContext> handle(raw_handle, cudnnDestroy);
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations_)
      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, raw_handle)
      .finalize();

  const auto build = [&](const Descriptor& configuration) -> std::vector<Algorithm> {
    const Descriptor engine =
        configuration.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
    if (!accepts(notes_of(engine))) return {};
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration})
        .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, raw_handle)
        .finalize();
    int64_t number = 0;
    int64_t workspace_bytes = 0;
    engine.get(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, 1, &number);
    plan.get(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &workspace_bytes);
    // A pair, so that the plan is destroyed before its handle.
    return {{label + ", engine " + std::to_string(number), workspace_bytes,
             [held = std::pair(handle, plan), bindings = bindings_](
                 const gpu::Arguments& arguments, void* workspace, gpu::Stream stream) {
               std::vector<int64_t> ids;
               std::vector<const void*> addresses;
               for (const Binding& binding : bindings) {
                 ids.push_back(binding.id);
                 addresses.push_back(binding.address(arguments));
               }
               Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
               pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, std::ssize(ids),
                        ids.data())
                   .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(ids),
                        static_cast<const void*>(addresses.data()))
                   .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
                   .finalize();
               CALL(SetStream, held.first.get(), static_cast<cudaStream_t>(stream.handle));
               CALL(BackendExecute, held.first.get(), held.second.raw(), pack.raw());
             }}};
  };

  std::vector<Algorithm> algorithms;
  // The fallback engines are slow, and take whatever the others don't.
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    if (!algorithms.empty()) break;
    try_form(algorithms, [&] {
      Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      heuristics.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
          .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
          .finalize();
      const int64_t count =
          heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
      std::vector<Algorithm> built;
      if (count == 0) return built;
      for (const Descriptor& configuration :
           heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                          std::min(count, kMostSuggestions))) {
        if (built.size() < kMostEngines) try_form(built, [&] { return build(configuration); });
      }
      return built;
    });
  }
  return algorithms;
}

void try_form(std::vector<Algorithm>& algorithms,
              const std::function<std::vector<Algorithm>()>& list) {
  try {
    std::ranges::move(list(), std::back_inserter(algorithms));
  } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the other forms remain
  }
}

}  // namespace bench::cudnn
