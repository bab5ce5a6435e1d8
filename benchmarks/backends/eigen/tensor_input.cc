#define EIGEN_USE_THREADS
#include "benchmarks/backends/eigen/tensor_input.h"

#include <unsupported/Eigen/CXX11/Tensor>

namespace bench {
namespace {

constexpr int kRank = 4;

const Eigen::ThreadPoolDevice& device(int threads) {
  static Eigen::ThreadPool pool(threads);
  static const Eigen::ThreadPoolDevice kDevice(&pool, threads);
  return kDevice;
}

template <class T>
void shuffle(const Operand& operand, const void* stored, void* to, int threads) {
  using Tensor = Eigen::Tensor<T, kRank, Eigen::RowMajor>;
  std::array<Eigen::Index, kRank> from{1, 1, 1, 1};
  std::array<Eigen::Index, kRank> shape{1, 1, 1, 1};
  std::array<int, kRank> perm{0, 1, 2, 3};
  const int padding = kRank - operand.shape.rank();
  for (int axis = 0; axis < operand.shape.rank(); ++axis) {
    from[padding + axis] = operand.stored[axis];
    shape[padding + axis] = operand.shape[axis];
    perm[padding + axis] = padding + static_cast<int>(operand.perm[axis]);
  }
  Eigen::TensorMap<Tensor>(static_cast<T*>(to), shape).device(device(threads)) =
      Eigen::TensorMap<const Tensor>(static_cast<const T*>(stored), from).shuffle(perm);
}

}  // namespace

InOrder in_order(const Operand& operand, DType dtype, int threads) {
  if (!operand.is_permuted()) return [](const void* stored, void* /*to*/) { return stored; };
  const auto run = size_of(dtype) == 2   ? shuffle<Eigen::half>
                   : dtype == DType::f32 ? shuffle<float>
                                         : shuffle<double>;
  // Eigen aligns its own arrays to a vector.
  const auto own = share(
      Eigen::ArrayXd(kernels::ceil_div(operand.shape.elements() * size_of(dtype), sizeof(double))));
  return [=](const void* stored, void* to) -> const void* {
    if (to == nullptr) to = own->data();
    run(operand, stored, to, threads);
    return to;
  };
}

std::string why_not_tensor(const Request& request) {
  const TensorCase c(request);
  const auto beyond = [](const Operand& operand) {
    return operand.is_permuted() && operand.shape.rank() > kRank;
  };
  return beyond(c.x) || beyond(c.y) ? "its shuffle is compiled here for up to 4 axes" : "";
}

}  // namespace bench
