#include "benchmarks/backends/onednn/onednn.h"

#include <omp.h>
#include <oneapi/dnnl/dnnl_debug.h>

namespace bench {

const dnnl::engine& cpu_engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

dnnl::memory::data_type dnnl_type(DType dtype) {
  if (dtype == DType::f32) return dnnl::memory::data_type::f32;
  if (dtype == DType::f16) return dnnl::memory::data_type::f16;
  if (dtype == DType::bf16) return dnnl::memory::data_type::bf16;
  throw Unsupported("no " + std::string(name_of(dtype)));
}

dnnl::memory::dims dnnl_dims(const Shape& shape) { return {shape.begin(), shape.end()}; }

dnnl::memory::desc dense(const Shape& shape, DType dtype) {
  return {dnnl_dims(shape), dnnl_type(dtype), dnnl_dims(shape.row_major_strides())};
}

dnnl::primitive_attr attributes(Activation activation) {
  dnnl::post_ops fused;
  if (activation == Activation::relu) fused.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  if (activation == Activation::gelu) fused.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
  if (activation == Activation::silu) fused.append_eltwise(dnnl::algorithm::eltwise_swish, 1, 0);
  dnnl::primitive_attr result;
  result.set_post_ops(fused);
  result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return result;
}

dnnl::memory Program::input(int index, const dnnl::memory::desc& layout, int64_t offset) {
  bindings_.push_back({dnnl::memory(layout, cpu_engine(), DNNL_MEMORY_NONE), index, offset});
  return bindings_.back().memory;
}

dnnl::memory Program::output(const dnnl::memory::desc& layout, int64_t offset) {
  return input(-1, layout, offset);
}

dnnl::memory Program::packed(const void* data, const dnnl::memory::desc& stored,
                             const dnnl::memory::desc& preferred) {
  dnnl::memory from(stored, cpu_engine(), const_cast<void*>(data));
  dnnl::memory to(preferred, cpu_engine());
  dnnl::stream stream(cpu_engine());
  dnnl::reorder(from, to).execute(stream, from, to);
  stream.wait();
  return to;
}

void Program::add(const dnnl::primitive_desc_base& descriptor, Arguments arguments) {
  if (!descriptor) throw Unsupported("no implementation for this CPU");
  const std::string implementation = descriptor.impl_info_str();
  const bool is_reorder = descriptor.get_kind() == dnnl::primitive::kind::reorder;
  if (!is_reorder && implementation.starts_with("ref"))
    throw Unsupported("only a reference implementation for this CPU");
  if (kernel_.empty() && !is_reorder) kernel_ = implementation;
  if (descriptor.scratchpad_desc().get_size() > 0) {
    arguments.emplace_back(DNNL_ARG_SCRATCHPAD,
                           dnnl::memory(descriptor.scratchpad_desc(), cpu_engine()));
  }
  Step& step =
      steps_.emplace_back(Step{dnnl::primitive(descriptor.get()), std::move(arguments), {}});
  for (const auto& [role, memory] : step.owned) step.arguments.push_back({role, memory.get()});
}

void Program::copy(const dnnl::memory& from, const dnnl::memory& to) {
  add(dnnl::reorder::primitive_desc(from, to, attributes(), true),
      {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

dnnl::memory Program::in_layout(const dnnl::memory& from, const dnnl::memory::desc& layout) {
  if (from.get_desc() == layout) return from;
  dnnl::memory to(layout, cpu_engine());
  copy(from, to);
  return to;
}

void Program::run(const Buffers& buffers) {
  for (Binding& binding : bindings_) {
    const void* tensor = binding.input < 0 ? buffers.output : buffers.inputs[binding.input];
    if (tensor == binding.bound) continue;
    binding.memory.set_data_handle(static_cast<char*>(const_cast<void*>(tensor)) + binding.offset);
    binding.bound = tensor;
  }
  for (const Step& step : steps_) {
    dnnl::error::wrap_c_api(dnnl_primitive_execute(step.primitive.get(), stream_.get(),
                                                   step.arguments.size(), step.arguments.data()),
                            "a primitive failed");
  }
  stream_.wait();
}

Prepared Program::prepared() && {
  const std::string kernel = kernel_.empty() ? "reorder" : kernel_;
  return {[program = std::move(*this)](const Buffers& buffers) mutable { program.run(buffers); },
          kernel};
}

std::unique_ptr<Module> open_module(const Settings& settings) {
  omp_set_num_threads(settings.threads);
  // These override ONEDNN_MAX_CPU_ISA and ONEDNN_DEFAULT_FPMATH_MODE in the environment.
  const std::string& cap = settings.peer_isa;
  dnnl::set_max_cpu_isa(cap == "SSE2"   ? dnnl::cpu_isa::sse41
                        : cap == "AVX2" ? dnnl::cpu_isa::avx2
                        : cap == "AVX3" ? dnnl::cpu_isa::avx512_core
                                        : dnnl::cpu_isa::isa_default);
  dnnl::set_default_fpmath_mode(dnnl::fpmath_mode::strict);
  const dnnl::version_t& version = *dnnl::version();
  const std::string isa = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
  return std::make_unique<Module>(
      settings,
      Identity{.version = std::to_string(version.major) + "." + std::to_string(version.minor) +
                          "." + std::to_string(version.patch),
               .kernel = isa.substr(isa.starts_with("cpu_isa_") ? 8 : 0)});
}

}  // namespace bench
