// `onednn`: primitives made in `prepare`, and run through the C API, which builds no map a call.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

#include "benchmarks/module/module.h"

namespace bench {

const dnnl::engine& cpu_engine();

/// Throws Unsupported for a type that oneDNN lacks on CPUs.
dnnl::memory::data_type dnnl_type(DType dtype);

dnnl::memory::dims dnnl_dims(const Shape& shape);

/// A row-major array.
dnnl::memory::desc dense(const Shape& shape, DType dtype);

/// Attributes that fuse an activation, and leave the scratchpad to Program.
dnnl::primitive_attr attributes(Activation activation = Activation::none);

/// Primitives that run in order, on a case's tensors and on memory of their own.
class Program {
 public:
  using Arguments = std::vector<std::pair<int, dnnl::memory>>;

  /// A case's input or its output, wherever each run finds it; `offset` is in bytes.
  dnnl::memory input(int index, const dnnl::memory::desc& layout, int64_t offset = 0);
  dnnl::memory output(const dnnl::memory::desc& layout, int64_t offset = 0);

  /// A copy of constant data in the layout that a primitive prefers.
  static dnnl::memory packed(const void* data, const dnnl::memory::desc& stored,
                             const dnnl::memory::desc& preferred);

  /// Throws Unsupported if the descriptor is empty (it was made with allow_empty), or is one of
  /// oneDNN's reference implementations, which are meant for testing.
  void add(const dnnl::primitive_desc_base& descriptor, Arguments arguments);

  /// Adds a reorder.
  void copy(const dnnl::memory& from, const dnnl::memory& to);

  /// `from` itself, or the result of a reorder that this adds.
  dnnl::memory in_layout(const dnnl::memory& from, const dnnl::memory::desc& layout);

  void run(const Buffers& buffers);

  /// Names the implementation of the first primitive that is not a reorder.
  Prepared prepared() &&;

 private:
  struct Binding {
    dnnl::memory memory;
    int input;  ///< −1 for the output
    int64_t offset;
    const void* bound = nullptr;
  };
  struct Step {
    dnnl::primitive primitive;
    Arguments owned;
    std::vector<dnnl_exec_arg_t> arguments;
  };

  dnnl::stream stream_{cpu_engine()};
  std::vector<Binding> bindings_;
  std::vector<Step> steps_;
  std::string kernel_;
};

}  // namespace bench
