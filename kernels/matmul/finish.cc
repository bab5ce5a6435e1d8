#include "kernels/matmul/finish.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/finish.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

template <class Out, Activation kActivation>
void finish_rows(gemm::Epilogue job) {
  using T = Compute<Out>;
  const Tag<T> d;
  const bool plain = job.alpha == 1 && job.beta == 0 && job.bias == nullptr;
  const bool reads_out = job.beta != 0;
  const auto alpha = hn::Set(d, static_cast<T>(job.alpha));
  const auto beta = hn::Set(d, static_cast<T>(job.beta));
  const T* bias = static_cast<const T*>(job.bias);
  const bool by_column = bias != nullptr && !job.bias_by_row;
  for (int64_t row = 0; row < job.rows; ++row) {
    const T* sums = as<T>(bytes_of(job.sums) + row * job.sums_row);
    Out* out = as<Out>(static_cast<std::byte*>(job.out) + row * job.out_row);
    const auto row_bias = hn::Set(d, bias != nullptr && job.bias_by_row ? bias[row] : T{0});
    const auto step = [&](int64_t column, auto... count) KERNELS_LAMBDA {
      auto value = load(d, sums + column, count...);
      if (!plain) {
        value = hn::MulAdd(value, alpha, by_column ? load(d, bias + column, count...) : row_bias);
        if (reads_out) value = hn::MulAdd(load(d, out + column, count...), beta, value);
      }
      store(activate(d, kActivation, value), d, out + column, count...);
    };
    int64_t column = 0;
    for (; column + kLanes<T> <= job.columns; column += kLanes<T>) step(column);
    if (column < job.columns) step(column, job.columns - column);
  }
}

template <class Out>
void finish(const gemm::Epilogue& epilogue) {
  gemm::Epilogue job = epilogue;
  // Dense rows are one long row, which wastes no lanes.
  if (job.bias == nullptr && job.sums_row == job.columns * int64_t{sizeof(Compute<Out>)} &&
      job.out_row == job.columns * int64_t{sizeof(Out)}) {
    job.columns *= job.rows;
    job.rows = 1;
  }
  constexpr std::array kByActivation = {
      &finish_rows<Out, Activation::none>, &finish_rows<Out, Activation::relu>,
      &finish_rows<Out, Activation::gelu>, &finish_rows<Out, Activation::silu>};
  kByActivation[static_cast<size_t>(job.activation)](job);
}

}  // namespace

gemm::Finish finisher_for(DType out) {
  return visit_floating(out, [](auto zero) { return &finish<decltype(zero)>; });
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
kernels::gemm::Finish kernels::gemm::finisher(Isa isa, DType out) {
  return KERNELS_FOR_ISA(isa, finisher_for(out));
}
#endif
