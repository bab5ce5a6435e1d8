// The binary functions, and the copies that share their loop.
#include <cstring>

#include "kernels/tensor/blocks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tensor/binary_blocks.cc"
#include <hwy/foreach_target.h>

#include "kernels/tensor/functions-inl.h"
#include "kernels/tensor/map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {

/// Reads a row of an input, as map_run's `result` does.
template <class Stored, bool kBroadcast, class D>
HWY_INLINE auto row_reader(D d, const tensor::Block::Input& input, int64_t row) {
  const Stored* from = static_cast<const Stored*>(input.data) + row * input.stride;
  if constexpr (!kBroadcast) {
    return [=](int64_t at, auto... count) KERNELS_LAMBDA { return load(d, from + at, count...); };
  } else if constexpr (sizeof(Stored) == 2) {
    return [value = widen<Stored>(d, hn::Set(hn::Rebind<uint16_t, D>(), from->bits))](auto...)
               KERNELS_LAMBDA { return value; };
  } else {
    return [value = hn::Set(d, *from)](auto...) KERNELS_LAMBDA { return value; };
  }
}

template <Binary kFunction, class Stored, bool kBroadcastX, bool kBroadcastY>
HWY_NOINLINE void combine(const tensor::Block& shared_block) {
  // A copy, which the stores can't alias.
  const tensor::Block block = shared_block;
  const Tag<Compute<Stored>> d;
  map_cheap_block<Stored>(d, block, [&](int64_t row) KERNELS_LAMBDA {
    return [d, x = row_reader<Stored, kBroadcastX>(d, block.inputs[0], row),
            y = row_reader<Stored, kBroadcastY>(d, block.inputs[1], row)](auto... where)
               KERNELS_LAMBDA { return evaluate<kFunction>(d, x(where...), y(where...)); };
  });
}

template <Binary kFunction, class Stored>
void binary_block(const tensor::Block& block) {
  if (block.inputs[1].broadcast) return combine<kFunction, Stored, false, true>(block);
  if (!block.inputs[0].broadcast) return combine<kFunction, Stored, false, false>(block);
  if constexpr (kFunction == Binary::subtract || kFunction == Binary::gate) {
    combine<kFunction, Stored, true, false>(block);
  } else {
    tensor::Block exchanged = block;
    std::swap(exchanged.inputs[0], exchanged.inputs[1]);
    combine<kFunction, Stored, false, true>(exchanged);
  }
}

template <class Stored, int... kFunction>
tensor::BlockKernel binary_block_for(Binary function,
                                     std::integer_sequence<int, kFunction...> /*all*/) {
  static constexpr tensor::BlockKernel kKernels[] = {
      binary_block<static_cast<Binary>(kFunction), Stored>...};
  return kKernels[static_cast<int>(function)];
}

template <class Bits>
void copy_block(const tensor::Block& shared_block) {
  const tensor::Block block = shared_block;
  // Beyond the first cache, the C library's string instructions write without reading first.
  if (!block.stream && block.columns * sizeof(Bits) >= 24 << 10) {
    for (int64_t row = 0; row < block.rows; ++row) {
      std::memmove(static_cast<Bits*>(block.out) + row * block.out_stride,
                   static_cast<const Bits*>(block.inputs[0].data) + row * block.inputs[0].stride,
                   block.columns * sizeof(Bits));
    }
    return;
  }
  const Tag<Bits> d;
  map_cheap_block<Bits>(d, block, [&](int64_t row) KERNELS_LAMBDA {
    return row_reader<Bits, false>(d, block.inputs[0], row);
  });
}

tensor::BlockKernel copy_block_for(int64_t size) {
  return size == 2 ? copy_block<uint16_t> : size == 4 ? copy_block<uint32_t> : copy_block<uint64_t>;
}

template <class Unit>
void join_units(std::array<const void*, 2> inputs, std::array<int64_t, 2> bytes, int64_t rows,
                void* out, bool stream) {
  const Tag<Unit> d;
  const bool bypass = stream && (bytes[0] | bytes[1] | reinterpret_cast<uintptr_t>(out)) % 64 == 0;
  std::array from = {static_cast<const Unit*>(inputs[0]), static_cast<const Unit*>(inputs[1])};
  auto* to = static_cast<Unit*>(out);
  // Short parts move 16 bytes at a time, and the next overwrites the excess. The last rows have no
  // room for that.
  constexpr int64_t kShort = 16;
  if (const auto [least, most] = std::ranges::minmax(bytes); least > 0 && most <= kShort) {
    for (; rows * least >= kShort; --rows) {
      unroll<2>([&](auto input) KERNELS_LAMBDA {
        std::memcpy(to, from[input], kShort);
        const int64_t count = bytes[input] / sizeof(Unit);
        from[input] += count;
        to += count;
      });
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    unroll<2>([&](auto input) KERNELS_LAMBDA {
      const int64_t count = bytes[input] / sizeof(Unit);
      // A tail is a whole vector that overlaps the one before it, where the row has one.
      int64_t at = 0;
      for (; bypass && at < count; at += kLanes<Unit>)
        hn::Stream(load(d, from[input] + at), d, to + at);
      for (; at + kLanes<Unit> <= count; at += kLanes<Unit>)
        store(load(d, from[input] + at), d, to + at);
      if (count < kLanes<Unit>) {
        store(load(d, from[input], count), d, to, count);
      } else if (at < count) {
        store(load(d, from[input] + count - kLanes<Unit>), d, to + count - kLanes<Unit>);
      }
      from[input] += count;
      to += count;
    });
  }
}

template <class Stored>
void narrow_run(const float* from, int64_t count, void* to) {
  const Tag<float> d;
  for (int64_t at = 0; at < count; at += kLanes<float>) {
    const int64_t here = std::min<int64_t>(kLanes<float>, count - at);
    store(load(d, from + at, here), d, static_cast<Stored*>(to) + at, here);
  }
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::tensor {

BlockKernel binary_kernel(Isa isa, Binary function, DType dtype) {
  constexpr auto kAll = std::make_integer_sequence<int, static_cast<int>(Binary::gate) + 1>();
  require(function >= Binary::add && function <= Binary::gate,
          "apply: there is no binary function ", static_cast<int>(function));
  return visit_floating(dtype, [&]<class T>(T /*zero*/) {
    return KERNELS_FOR_ISA(isa, binary_block_for<T>(function, kAll));
  });
}

BlockKernel copy_kernel(Isa isa, int64_t element_size) {
  return KERNELS_FOR_ISA(isa, copy_block_for(element_size));
}

void join_rows(Isa isa, std::array<const void*, 2> inputs, std::array<int64_t, 2> bytes,
               int64_t rows, void* out, bool stream) {
  // AVX2 has masks for 32-bit lanes only.
  const bool words = (bytes[0] | bytes[1] | reinterpret_cast<uintptr_t>(inputs[0]) |
                      reinterpret_cast<uintptr_t>(inputs[1]) | reinterpret_cast<uintptr_t>(out)) %
                         4 ==
                     0;
  if (words) return KERNELS_FOR_ISA(isa, join_units<uint32_t>(inputs, bytes, rows, out, stream));
  KERNELS_FOR_ISA(isa, join_units<uint16_t>(inputs, bytes, rows, out, stream));
}

void narrow_floats(Isa isa, const float* from, int64_t count, DType dtype, void* to) {
  if (dtype == DType::f16) return KERNELS_FOR_ISA(isa, narrow_run<Float16>(from, count, to));
  KERNELS_FOR_ISA(isa, narrow_run<BFloat16>(from, count, to));
}

}  // namespace kernels::tensor
#endif
