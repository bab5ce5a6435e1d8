// cuDNN's graph API, which in C is all descriptors and attributes.
#pragma once

#include <cudnn.h>

#include <bitset>

#include "benchmarks/backends/gpu/search.h"

namespace bench::cudnn {

/// A call that cuDNN doesn't support throws Unsupported.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const T& value) {
    return set(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t count,
                  const void* values);
  Descriptor& set(cudnnBackendAttributeName_t name, const Shape& numbers);
  /// Keeps them alive.
  Descriptor& link(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others);
  Descriptor& finalize();

  /// Returns how many values there are.
  int64_t get(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, int64_t room,
              void* values) const;
  /// Up to `most` of the descriptors, of that type, that are the attribute's values.
  std::vector<Descriptor> get(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                              int64_t most) const;

  cudnnBackendDescriptor_t raw() const { return raw_.get(); }

 private:
  /// Declared first, to be destroyed last.
  std::vector<Descriptor> linked_;
  std::shared_ptr<void> raw_;
};

struct Tensor {
  Descriptor descriptor;
  Shape shape;
  Shape strides;
};

/// An engine's cudnnBackendNumericalNote_t.
using Notes = std::bitset<64>;

class Graph {
 public:
  /// The plan's argument of that index, or its output if the index is −1.
  Tensor argument(int index, cudnnDataType_t type, const Shape& shape, const Shape& strides);
  /// An array that doesn't move.
  Tensor constant(const void* address, const Shape& shape, const Shape& strides);
  Tensor scalar(float value);
  Tensor scalar(int32_t value);
  /// A result that never reaches memory.
  Tensor inner(const Shape& shape, const Shape& strides, cudnnDataType_t type = CUDNN_DATA_FLOAT);
  Tensor like(const Tensor& other, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    return inner(other.shape, other.strides, type);
  }

  void add(Descriptor operation);
  // These return `result`.
  Tensor pointwise(cudnnPointwiseMode_t mode, const std::vector<Tensor>& inputs,
                   const Tensor& result, cudnnDataType_t precision = CUDNN_DATA_FLOAT,
                   int64_t axis = -1);
  Tensor reduce(cudnnReduceTensorOp_t mode, const Tensor& x, const Tensor& result);
  Tensor multiply(const Tensor& a, const Tensor& b, const Tensor& result);

  /// The engines that the heuristics suggest, `accepts` allows and cuDNN can build.
  std::vector<Algorithm> algorithms(const std::string& label,
                                    const std::function<bool(const Notes&)>& accepts) const;

 private:
  struct Binding {
    int64_t id;
    std::function<const void*(const gpu::Arguments&)> address;
  };

  Tensor tensor(cudnnDataType_t type, const Shape& shape, const Shape& strides, bool by_value,
                decltype(Binding::address) address);

  int64_t last_id_ = 0;
  std::vector<Binding> bindings_;
  std::vector<Descriptor> operations_;
};

/// Appends what `list` returns, unless cuDNN refuses that form of the work.
void try_form(std::vector<Algorithm>& algorithms,
              const std::function<std::vector<Algorithm>()>& list);

}  // namespace bench::cudnn
