#include "kernels/gpu/matmul_hopper.h"

#include "kernels/gpu/matmul_output.cuh"

#if defined(KERNELS_GPU_HOPPER)
#include "kernels/gpu/hopper.cuh"

namespace kernels::gpu::product {
namespace {

using namespace hopper;

template <class T, int kN, bool kLeftAlongDepth, bool kRightAlongDepth>
class HopperBlock {
 public:
  KERNELS_DEVICE HopperBlock(const HopperProduct& product, const Tiling& tiling,
                             const Output& output)
      : product_(product),
        tiling_(tiling),
        output_(output),
        ring_(staging() + kHopperStagingBytes, tiling.slots) {}

  KERNELS_DEVICE void run() {
    if (threadIdx.x == 0) {
      prefetch_map(product_.left);
      prefetch_map(product_.right);
      ring_.init(2 * kGroupWarps * product_.cluster);
    }
    publish_barriers(product_.cluster > 1);
    await_earlier_kernels();
    if (const int group = group_index(); group == 0) {
      shrink_registers<40>();
      if (threadIdx.x == 0) fetch();
    } else {
      grow_registers<232>();
      multiply(group - 1);
    }
  }

 private:
  using Tile = GroupTile<T, kN>;
  static constexpr int kDepth = kLineBytes / sizeof(T);
  static constexpr int kPanelBytes = kPanelLines * kLineBytes;
  static constexpr int kSlotBytes = hopper_slot_bytes(kN);
  static constexpr int kLeftPanels = kHopperRows / kPanelLines;

  struct Part {
    int row, column, batch, split, first, end;
  };

  KERNELS_DEVICE uint32_t staging() const { return shared_base() + tiling_.slots * kSlotBytes; }
  KERNELS_DEVICE uint32_t slot() const { return shared_base() + ring_.slot() * kSlotBytes; }
  KERNELS_DEVICE int rank() const { return blockIdx.x & (product_.cluster - 1); }

  template <class Visit>
  KERNELS_DEVICE void for_each_part(const Visit& visit) const {
    const int shift = product_.cluster - 1;
#pragma unroll 1
    for (int index = blockIdx.x >> shift; index < product_.parts; index += gridDim.x >> shift) {
      uint32_t rest = index;
      const Bands::Place place = tiling_.bands.place(tiling_.tiles.split(rest));
      const int batch = tiling_.batch.split(rest);
      const int first = rest * tiling_.split_depth;
      visit(Part{((place.row << shift) + rank()) * kHopperRows, place.column * kN, batch,
                 static_cast<int>(rest), first,
                 first + min(tiling_.depth - first, tiling_.split_depth)});
    }
  }

  KERNELS_DEVICE void fetch() {
    const bool paired = product_.cluster > 1;
    for_each_part([&](const Part& part) {
#pragma unroll 1
      for (int depth = part.first; depth < part.end; depth += kDepth, ring_.advance()) {
        const auto load = [&](int panel, const TensorMap& map, bool along_depth, int first,
                              int step, bool to_pair) {
          load_panel(slot() + panel * kPanelBytes, map, along_depth ? depth : first,
                     along_depth ? first : depth, part.batch * step, ring_.full(), to_pair);
        };
        ring_.await_free();
        arrive_expecting(ring_.full(), kSlotBytes);
#pragma unroll
        for (int panel = 0; panel < kLeftPanels; ++panel) {
          load(panel, product_.left, kLeftAlongDepth, part.row + panel * kPanelLines,
               product_.left_step, false);
        }
#pragma unroll
        for (int panel = 0; panel < kN / kPanelLines; ++panel) {
          if (paired && panel % 2 != rank()) continue;
          load(kLeftPanels + panel, product_.right, kRightAlongDepth,
               part.column + panel * kPanelLines, product_.right_step, paired);
        }
      }
    });
    // The other block's warps arrive at these barriers, which must still be there.
    for (int left = paired ? tiling_.slots : 0; left > 0; --left, ring_.advance())
      ring_.await_free();
  }

  KERNELS_DEVICE void multiply(int group) {
    const int warp = warp_index() - kGroupWarps;
    const uint32_t own_staging = staging() + warp * kWarpStagingBytes;
    PanelWriter writer(own_staging);
    const auto release = [&](uint32_t barrier) {
      if (lane_index() < product_.cluster) arrive_in(barrier, lane_index());
    };
    Tile tile;
    for_each_part([&](const Part& part) {
      uint32_t in_use = 0;
      pin_all(tile);
#pragma unroll 1
      for (int depth = part.first; depth < part.end; depth += kDepth, ring_.advance()) {
        ring_.await_full();
        begin_products();
#pragma unroll
        for (int step = 0; step < kLineBytes / kStepBytes; ++step) {
          start_product<T, !kLeftAlongDepth, !kRightAlongDepth>(
              tile.values,
              describe<kLeftAlongDepth, kPanelBytes>(slot() + group * kPanelBytes, step),
              describe<kRightAlongDepth, kPanelBytes>(slot() + kLeftPanels * kPanelBytes, step),
              step > 0 || depth > part.first);
        }
        commit_products();
        await_products<1>();
        if (depth > part.first) release(in_use);
        in_use = ring_.free();
      }
      await_products<0>();
      pin_all(tile);
      release(in_use);

      const int row = part.row + warp * kWarpRows;
      if (row >= tiling_.m) return;
      if (!product_.plain) return write_in_steps(tile, part, row, shared_at<float>(own_staging));
      finish_in_place(tile, part);
      writer.write<T, kN>(tile, product_.result, part.column, row, part.batch);
    });
    PanelWriter::finish();
  }

  KERNELS_DEVICE void finish_in_place(Tile& tile, const Part& part) const {
    const auto alpha = static_cast<float>(output_.alpha);
    const T* const bias = static_cast<const T*>(output_.bias);
    if (bias == nullptr && alpha == 1 && output_.activation == Activation::none) return;
    const bool rectifies = output_.activation == Activation::relu;
#pragma unroll
    for (int c = 0; c < Tile::kColumns; ++c) {
      const int column = part.column + Tile::column(c);
      const float added = bias != nullptr && column < tiling_.n ? widen(bias[column]) : 0;
#pragma unroll
      for (auto& row : tile.values) {
        const float sum = alpha * row[c] + added;
        row[c] = rectifies ? relu(sum) : sum;
      }
    }
  }

  /// Any other epilogue: 32 columns at a time, each lane taking four neighbours.
  KERNELS_DEVICE void write_in_steps(const Tile& tile, const Part& part, int row,
                                     float* staged) const {
    constexpr int kWidth = 32;
    constexpr int kPitch = kWidth + 8;
    const int own = lane_index() % 8 * 4;
#pragma unroll 1
    for (int first = 0; first < min(kN, tiling_.n - part.column); first += kWidth) {
      sync_warp();
#pragma unroll
      for (int c = 0; c < Tile::kColumns; c += 2) {
        if (c * 4 / kWidth * kWidth != first) continue;
#pragma unroll
        for (int r = 0; r < Tile::kRows; ++r) {
          store(staged + Tile::row(r) * kPitch + Tile::column(c % (kWidth / 4)),
                Pack<float, 2>{tile.values[r][c], tile.values[r][c + 1]});
        }
      }
      sync_warp();
      const int place = part.column + first + own;
      const Finisher<T> finisher(output_, part.batch, place, tiling_.n - place);
      const int lines = place < tiling_.n ? min(kWarpRows, tiling_.m - row) : 0;
#pragma unroll 1
      for (int line = lane_index() / 8; line < lines; line += 4) {
        const Pack<float, 4> sums = load<4>(staged + line * kPitch + own);
        if (output_.partials == nullptr) {
          finisher.write(row + line, sums);
        } else {
          store(partial_at<float>(output_, part.split, part.batch, row + line, place), sums);
        }
      }
    }
  }

  const HopperProduct& product_;
  const Tiling& tiling_;
  const Output& output_;
  Ring ring_;
};

template <class Block>
KERNELS_GLOBAL(kHopperThreads, 1)
void multiply_on_hopper(KERNELS_MAPS const HopperProduct product, Tiling tiling, Output output) {
  Block(product, tiling, output).run();
}

template <class T, int kN>
decltype(HopperKernel::function) by_layout(bool left, bool right) {
  if (left && right) return multiply_on_hopper<HopperBlock<T, kN, true, true>>;
  if constexpr (sizeof(T) == 2) {
    return left    ? multiply_on_hopper<HopperBlock<T, kN, true, false>>
           : right ? multiply_on_hopper<HopperBlock<T, kN, false, true>>
                   : multiply_on_hopper<HopperBlock<T, kN, false, false>>;
  }
  return nullptr;
}

template <class T>
HopperKernel by_columns(int columns, bool left, bool right) {
  return {columns == 256   ? by_layout<T, 256>(left, right)
          : columns == 128 ? by_layout<T, 128>(left, right)
                           : by_layout<T, 64>(left, right),
          {.m = kHopperRows,
           .n = columns,
           .depth = kLineBytes / sizeof(T),
           .slices = 1,
           .slot_bytes = hopper_slot_bytes(columns),
           .extra_bytes = kHopperStagingBytes + Ring::bytes_for(16),
           .resident = 1,
           .tensor = true,
           .threads = kHopperThreads,
           .pairs = kHasPairs && columns > kPanelLines}};
}

}  // namespace

HopperKernel hopper_kernel(const DeviceInfo& device, DType dtype, int columns,
                           bool left_along_depth, bool right_along_depth) {
  if (device.capability != 90 || dtype == DType::f64) return {};
  return (dtype == DType::f32 ? by_columns<float>
          : dtype == DType::f16
              ? by_columns<Float16>
              : by_columns<BFloat16>)(columns, left_along_depth, right_along_depth);
}

}  // namespace kernels::gpu::product

#else

kernels::gpu::product::HopperKernel kernels::gpu::product::hopper_kernel(const DeviceInfo&, DType,
                                                                         int, bool, bool) {
  return {};
}

#endif
