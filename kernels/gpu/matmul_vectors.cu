// Products with a vector, and the passes before and after a product. All are bound by memory.
#include "kernels/gpu/matmul_output.cuh"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu::product {
namespace {

/// Loads that a thread has under way: 32 KiB for a block of wide ones.
constexpr int kInFlight = 8;

/// A block's part of a product with a vector.
template <class T>
struct Share {
  int block, batch, split, first, end;
  const T* matrix;
  const T* vector;

  KERNELS_DEVICE explicit Share(const VectorProduct& product) {
    uint32_t rest = blockIdx.x;
    block = product.blocks.split(rest);
    batch = product.batch.split(rest);
    split = rest;
    first = split * product.split_depth;
    end = first + min(product.depth - first, product.split_depth);
    matrix = static_cast<const T*>(product.matrix.data) + batch * product.matrix.batch_stride;
    vector = static_cast<const T*>(product.vector.data) + batch * product.vector.batch_stride;
  }

  KERNELS_DEVICE void write(const Output& output, int index, Compute<T> sum) const {
    const int line = output.length == 1 ? index : 0;
    const int place = index - line;
    if (output.partials != nullptr) {
      *partial_at<Compute<T>>(output, split, batch, line, place) = sum;
    } else {
      Finisher<T>(output, batch, place, 1).write(line, {sum});
    }
  }
};

template <class T, int kCount>
KERNELS_GLOBAL(kVectorThreads, 2)
void dots(VectorProduct product, Output output) {
  const Share<T> share(product);
  const int width = 1 << product.width_bits;
  const int lane = threadIdx.x & (width - 1);
  const int index = (share.block * int64_t{kVectorThreads} + threadIdx.x) >> product.width_bits;
  const T* const line = share.matrix + index * product.matrix.line_stride;
  const int64_t vector_stride = kCount > 1 ? 1 : product.vector.line_stride;
  const int end = index < product.count ? share.end : 0;
  Compute<T> sum = 0;
#pragma unroll 1
  for (int depth = share.first + lane * kCount; depth < end; depth += kInFlight * width * kCount) {
    Pack<T, kCount> lefts[kInFlight] = {};
    Pack<T, kCount> rights[kInFlight] = {};
#pragma unroll
    for (int turn = 0; turn < kInFlight; ++turn) {
      const int at = depth + turn * width * kCount;
      if (at >= end) continue;
      lefts[turn] = load<kCount>(line + at);
      rights[turn] = load<kCount>(share.vector + at * vector_stride);
    }
    Compute<T> terms = 0;
#pragma unroll
    for (int at = 0; at < kInFlight * kCount; ++at)
      terms += widen(lefts[at / kCount][at % kCount]) * widen(rights[at / kCount][at % kCount]);
    sum += terms;
  }
  sum = block_reduce(sum, Plus(), width);
  if (lane == 0 && index < product.count) share.write(output, index, sum);
}

template <class T, int kCount>
KERNELS_GLOBAL(kVectorThreads, 2)
void columns(VectorProduct product, Output output) {
  using Real = Compute<T>;
  KERNELS_SHARED(shared, Real[kVectorThreads * kCount]);
  const Share<T> share(product);
  const int width = 1 << product.width_bits;
  const int at_once = kVectorThreads * kCount >> product.width_bits;
  const int first = share.block * width;
  const int index = first + (threadIdx.x * kCount & (width - 1));
  const int end = index < product.count ? share.end : 0;
  Pack<Real, kCount> sums = {};
#pragma unroll 1
  for (int depth = share.first + (threadIdx.x * kCount >> product.width_bits); depth < end;
       depth += kInFlight * at_once) {
    Pack<T, kCount> lines[kInFlight] = {};
    T factors[kInFlight] = {};
#pragma unroll
    for (int turn = 0; turn < kInFlight; ++turn) {
      const int at = depth + turn * at_once;
      if (at >= end) continue;
      lines[turn] = load<kCount>(share.matrix + at * product.matrix.line_stride + index);
      factors[turn] = share.vector[at * product.vector.line_stride];
    }
#pragma unroll
    for (int at = 0; at < kInFlight * kCount; ++at)
      sums[at % kCount] += widen(factors[at / kCount]) * widen(lines[at / kCount][at % kCount]);
  }
  store(shared + threadIdx.x * kCount, sums);
  __syncthreads();
  const int own = threadIdx.x;
  if (own >= width || first + own >= product.count) return;
  Real sum = 0;
#pragma unroll 8
  for (int at = own; at < kVectorThreads * kCount; at += width) sum += shared[at];
  share.write(output, first + own, sum);
}

/// 2^way_bits neighbouring lanes share four results, each taking some of the splits.
template <class T>
KERNELS_GLOBAL(kVectorThreads, 2)
void merge(Output output, int splits, int way_bits, Divisor fours, Divisor lines) {
  using Real = Compute<T>;
  const int ways = 1 << way_bits;
  uint32_t batch = (blockIdx.x * int64_t{kVectorThreads} + threadIdx.x) >> way_bits;
  const int place = 4 * fours.split(batch);
  const int line = lines.split(batch);
  const bool exists = static_cast<int>(batch) < output.batch;
  const int way = threadIdx.x & (ways - 1);
  Pack<Real, 4> sums = {};
#pragma unroll 4
  for (int split = exists ? way : splits; split < splits; split += ways) {
    const Pack<Real, 4> more = load<4>(partial_at<Real>(output, split, batch, line, place));
#pragma unroll
    for (int index = 0; index < 4; ++index) sums[index] += more[index];
  }
#pragma unroll
  for (Real& sum : sums.values) sum = warp_reduce(sum, Plus(), ways);
  if (exists && way == 0)
    Finisher<T>(output, batch, place, output.length - place).write(line, sums);
}

template <class Bits>
KERNELS_GLOBAL(kVectorThreads, 4)
void copy_lines(Operand source, Bits* target, uint32_t count, Divisor packs, Divisor lines) {
  constexpr int kCount = kVector<Bits>;
  const uint32_t own = blockIdx.x * kVectorThreads + threadIdx.x;
  if (own >= count) return;
  uint32_t batch = own;
  const int place = kCount * packs.split(batch);
  const uint32_t line = lines.split(batch);
  const Bits* const first = static_cast<const Bits*>(source.data) + batch * source.batch_stride +
                            line * source.line_stride + place;
  Pack<Bits, kCount> pack;
#pragma unroll
  for (int index = 0; index < kCount; ++index)
    pack[index] = place + index < source.length ? first[index] : 0;
  store(target + int64_t{own} * kCount, pack);
}

}  // namespace

VectorKernel dots_kernel(DType dtype, bool wide) {
  return visit_floating(dtype, [&]<class T>(T /*zero*/) -> VectorKernel {
    return wide ? dots<T, kVector<T>> : dots<T, 1>;
  });
}

VectorKernel columns_kernel(DType dtype, bool wide) {
  return visit_floating(dtype, [&]<class T>(T /*zero*/) -> VectorKernel {
    return wide ? columns<T, kVector<T>> : columns<T, 1>;
  });
}

void merge_splits(DType dtype, const Output& output, int splits, Stream stream) {
  if (output.partials == nullptr) return;
  const int64_t fours = output.partial_length() / 4;
  const int64_t items = fours * output.lines * output.batch;
  const int way_bits = merging_lane_bits(items, splits);
  visit_floating(dtype, [&]<class T>(T /*zero*/) {
    launch(merge<T>, {ceil_div(items << way_bits, kVectorThreads), kVectorThreads}, stream, output,
           splits, way_bits, Divisor(fours), Divisor(output.lines));
  });
}

void realign(DType dtype, const Operand& source, int64_t batch, int64_t lines, void* target,
             int64_t pitch, Stream stream) {
  const int64_t packs = pitch * size_of(dtype) / kVectorBytes;
  const int64_t count = batch * lines * packs;
  const auto copy = [&]<class Bits>(Bits* typed) {
    launch(copy_lines<Bits>, {ceil_div(count, kVectorThreads), kVectorThreads}, stream, source,
           typed, count, Divisor(packs), Divisor(lines));
  };
  size_of(dtype) == 2 ? copy(static_cast<uint16_t*>(target)) : copy(static_cast<uint32_t*>(target));
}

}  // namespace kernels::gpu::product
