#include "kernels/conv/planar.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/planar_kernels.cc"
#include <hwy/foreach_target.h>

#include "kernels/matmul/interleave-inl.h"
#include "kernels/matmul/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

constexpr int vectors_for(int channels) {
  return std::min(channels == 1 ? 6 : 4, (kRegisters - 1) / (channels + 1));
}

template <int kChannels>
void convolve(const conv::PlanarJob& arguments) {
  constexpr int kVectors = vectors_for(kChannels);
  static_assert(conv::kPlanarVectorMultiple % kVectors == 0);
  using V = Vector<float>;
  const Tag<float> d;
  conv::PlanarJob job = arguments;
  const auto rows = evenly_spaced<kChannels>(sizeof(float));
  for (int64_t first = 0; first < job.count; first += kVectors) {
    const conv::PixelVector* vectors = job.vectors + first;
    const float* windows[kVectors];
    unroll<kVectors>([&](auto v) KERNELS_LAMBDA { windows[v] = job.planes + vectors[v].source; });
    for (int64_t done = 0; done < job.ahead_bytes; done += kCacheLine) prefetch(job.ahead + done);
    job.ahead += job.ahead_bytes;
    // Stores that miss the cache would hold up the next tile.
    const int64_t channel_step = job.channel_stride == 1 ? kLanes<float> : job.channel_stride;
    Tile<float, kChannels, kVectors> tile;
    tile.each([&](V& /*sum*/, int channel, int v) KERNELS_LAMBDA {
      __builtin_prefetch(job.out + vectors[v].target + channel * channel_step, 1);
    });
    const float* bias = job.weights + job.depth * kChannels;
    tile.each([&](V& sum, int channel, int /*vector*/)
                  KERNELS_LAMBDA { sum = hn::Set(d, bias[channel]); });
    const int64_t* tap = job.taps;
    const float* weights = job.weights;
    do {
      V pixels[kVectors];
      unroll<kVectors>([&](auto v) KERNELS_LAMBDA { pixels[v] = load(d, windows[v] + *tap); });
      tile.step(bytes_of(weights), rows, pixels);
      ++tap;
      weights += kChannels;
    } while (weights != bias);
    if (job.relu) tile.rectify();
    if constexpr (interleaves(kChannels) && kChannels > 1) {
      if (job.channel_stride == 1) {
        unroll<kVectors>([&](auto v) KERNELS_LAMBDA {
          V channels[kChannels];
          unroll<kChannels>([&](auto row) KERNELS_LAMBDA { channels[row] = tile.sums[row][v]; });
          store_interleaved<kChannels>(channels, job.out + vectors[v].target);
        });
        continue;
      }
    }
    const auto write = [&](auto... count) KERNELS_LAMBDA {
      tile.each([&](V& sum, int channel, int v) KERNELS_LAMBDA {
        store(sum, d, job.out + channel * job.channel_stride + vectors[v].target, count...);
      });
    };
    kAvx512 || job.lanes < kLanes<float> ? write(job.lanes) : write();
  }
}

void gather(const float* from, int64_t from_row, int64_t stride, float* to, int64_t to_row,
            int64_t rows, int64_t count) {
  const Tag<float> d;
  const Tag<int32_t> indices;
  constexpr int kWidth = kLanes<float>;
  for (int64_t row = 0; row < rows; ++row, from += from_row, to += to_row) {
    int64_t done = 0;
    if (stride == 1) {
      for (; done + kWidth <= count; done += kWidth) store(load(d, from + done), d, to + done);
      if (done < count) store(load(d, from + done, count - done), d, to + done, count - done);
      continue;
    }
    // Each vector of the source gives a few lanes, and later ones overwrite the lanes beyond those.
    for (; stride <= kWidth / 2 && done < count; done += kWidth) {
      const int64_t lanes = std::min<int64_t>(kWidth, count - done);
      auto picked = hn::Zero(d);
      auto places = hn::Mul(hn::Iota(indices, 0), hn::Set(indices, static_cast<int32_t>(stride)));
      const auto picks = hn::IndicesFromVec(d, hn::And(places, hn::Set(indices, kWidth - 1)));
      const float* first = from + done * stride;
      for (int64_t left = (lanes - 1) * stride + 1; left > 0; left -= kWidth, first += kWidth) {
        const auto values = left < kWidth ? load(d, first, left) : load(d, first);
        picked = hn::IfThenElse(hn::RebindMask(d, hn::Gt(places, hn::Set(indices, -1))),
                                hn::TableLookupLanes(values, picks), picked);
        places = hn::Sub(places, hn::Set(indices, kWidth));
      }
      lanes < kWidth ? store(picked, d, to + done, lanes) : store(picked, d, to + done);
    }
    for (; done < count; ++done) to[done] = from[done * stride];
  }
}

}  // namespace

const conv::PlanarKernels& planar_table() {
  static const conv::PlanarKernels kTable = [] {
    conv::PlanarKernels table{{}, {}, {}, kRegisters == 32 ? 8 : 6, &gather};
    unroll<gemm::kMaxTileRows>([&](auto index) {
      table.tiles[index] = &convolve<index + 1>;
      table.vectors[index] = vectors_for(index + 1);
      table.interleaves[index] = interleaves(index + 1);
    });
    return table;
  }();
  return kTable;
}

}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const kernels::conv::PlanarKernels& kernels::conv::planar_kernels(Isa isa) {
  return KERNELS_FOR_ISA(isa, planar_table());
}
#endif
