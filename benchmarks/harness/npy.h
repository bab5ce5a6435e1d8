// NumPy's .npy files. bf16 is stored as its uint16 bits. Every error is a UsageError.
#pragma once

#include <filesystem>

#include "benchmarks/api/tensor.h"

namespace bench {

/// Checks, from its header and length, that the file holds such a tensor. Axes of size 1 may be
/// left out or added.
void check_npy(const std::filesystem::path& path, const TensorSpec& spec);

/// Reads either order of axes and of bytes.
void read_npy(const std::filesystem::path& path, Tensor& tensor);

void write_npy(const std::filesystem::path& path, const TensorSpec& spec, const void* data);

inline void write_npy(const std::filesystem::path& path, const Tensor& tensor) {
  write_npy(path, tensor.spec(), tensor.data());
}

}  // namespace bench
