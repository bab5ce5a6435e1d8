// A warp's part of a matrix product: the one multiply under matmul, convolution and attention.
#pragma once

#include "kernels/gpu/mma.cuh"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu {

enum class Math {
  /// Multiply-adds on the ordinary cores.
  fma,
  /// Tensor cores. Floats are rounded to TF32.
  tensor,
  /// Floats on tensor cores, each as the sum of two TF32 values: nearly the accuracy of f32, for
  /// three times the work. An infinity acts as a NaN.
  split,
};

/// The elements by which to lengthen an operand's lines in shared memory, from a multiple of 128
/// bytes, so that a warp's reads fall in different banks. An operand is "along the depth" if the
/// elements that one sum takes from it are neighbours.
template <class T>
constexpr int padding_for(Math math, bool along_depth, bool other_along_depth) {
  const bool four_lines_at_once = sizeof(T) == 8   ? along_depth || other_along_depth
                                  : sizeof(T) == 4 ? !along_depth && other_along_depth
                                                   : false;
  return (math != Math::fma && four_lines_at_once ? 2 : 1) * kVector<T>;
}

/// kM × kN sums, of which a lane has the crossings of some rows with some columns. The rows depend
/// only on kMath and kLeftAlongDepth. T is the type of the operands in shared memory.
template <class T, Math kMath, int kM, int kN, bool kLeftAlongDepth, bool kRightAlongDepth>
struct WarpTile {
  using Real = Compute<T>;
  static constexpr bool kTensor = kMath != Math::fma;
  static constexpr int kRows = kM / (kTensor ? 8 : 4);
  static constexpr int kColumns = kN / (kTensor ? 4 : 8);
  /// How many of a lane's columns are neighbours.
  static constexpr int kRun = kTensor ? 2 : kRightAlongDepth ? 1 : 4;
  /// The depth of one of the tensor cores' instructions.
  static constexpr int kStep = sizeof(T) == 2 ? 16 : 8;

  Real values[kRows][kColumns] = {};

  // Without tensor cores the lanes form 4 rows of 8. Lanes 2i and 2i + 1 read the same of the right
  // operand, and lanes i and i ^ 2 of the left one: either halves the cost of a 16-byte read.

  static KERNELS_DEVICE int row(int index) {
    const int lane = lane_index();
    if (kTensor) return index * 8 + lane / 4;
    return spread<kLeftAlongDepth, 4>(index, lane % 2 + lane / 16 * 2);
  }

  static KERNELS_DEVICE int column(int index) {
    const int lane = lane_index();
    if (kTensor) return index / 2 * 8 + lane % 4 * 2 + index % 2;
    return spread<kRightAlongDepth, 8>(index, lane / 2 % 8);
  }

  /// Combines a value over the lanes that share this lane's rows.
  template <class Combine = Plus>
  static KERNELS_DEVICE Real along_row(Real value, Combine combine = {}) {
#pragma unroll
    for (int mask = kTensor ? 1 : 2; mask <= (kTensor ? 2 : 8); mask *= 2)
      value = combine(value, shuffle_xor(value, mask));
    return value;
  }

  /// Adds left·right. The pointers are to the tile's first row and first column in shared memory.
  template <int kDepth, int kLeftPitch, int kRightPitch, class Left>
  KERNELS_DEVICE void multiply(const Left* left, const T* right) {
    const int left_step = kLeftAlongDepth ? 1 : kLeftPitch;
    const int right_step = kRightAlongDepth ? 1 : kRightPitch;
    if constexpr (kTensor) {
      constexpr bool kPaired = !kLeftAlongDepth && !kRightAlongDepth;
      [[maybe_unused]] constexpr int kUnrolled = unrolled_steps(kDepth);
#pragma unroll kUnrolled
      for (int depth = 0; depth < kDepth; depth += kStep) {
        Fragment a[kM / 16];
#pragma unroll
        for (int block = 0; block < kM / 16; ++block) {
          a[block] = fetch<kLeftAlongDepth, kLeftPitch, false, kPaired>(left + depth * left_step,
                                                                        block * 16);
        }
        step<kRightPitch, kPaired>(a, right + depth * right_step);
      }
    } else {
      // About 1,000 multiply-adds in the loop's body.
      [[maybe_unused]] constexpr int kUnrolled = kRows * kColumns >= 64 ? 2 : 4;
#pragma unroll kUnrolled
      for (int depth = 0; depth < kDepth; depth += 4)
        four_steps<kLeftPitch, kRightPitch>(left + depth * left_step, right + depth * right_step);
    }
  }

  /// The floats of a warp's own shared memory that the next call needs for that depth.
  static constexpr int scratch_for(int depth) { return kTensor ? 0 : kM * (depth + 4); }

  /// Adds left·right, where `left` is the result of another product, kDepth columns wide.
  template <int kDepth, int kRightPitch>
  KERNELS_DEVICE void multiply_tile(WarpTile<T, kMath, kM, kDepth, true, true> left, const T* right,
                                    Real* scratch) {
    static_assert(kLeftAlongDepth && !kRightAlongDepth);
    if constexpr (kTensor) {
      [[maybe_unused]] constexpr int kUnrolled = unrolled_steps(kDepth);
#pragma unroll kUnrolled
      for (int depth = 0; depth < kDepth; depth += kStep) {
        Fragment a[kM / 16];
#pragma unroll
        for (int word = 0; word < kM / 4; ++word) {
          const Real* const held = left.values[word / 4 * 2 + word % 2];
          const int half = word % 4 / 2;
          if constexpr (sizeof(T) == 2) {
            a[word / 4].words[word % 4] = narrow_pair<T>(held[2 * half], held[2 * half + 1]);
          } else {
            a[word / 4].words[word % 4] = __float_as_uint(held[half]);
          }
        }
        // Registers can't be indexed, so the next step's columns move to the front.
#pragma unroll
        for (auto& held : left.values) {
#pragma unroll
          for (int c = kStep / 4; c < kDepth / 4; ++c) held[c - kStep / 4] = held[c];
        }
        step<kRightPitch, true>(a, right + depth * kRightPitch);
      }
    } else {
      sync_warp();
      left.template store_rows<kDepth + 4>(scratch);
      sync_warp();
      multiply<kDepth, kDepth + 4, kRightPitch>(scratch, right);
    }
  }

  /// Writes the rows from `first` to before `first + count`, with row `first` at `target`.
  template <int kPitch>
  KERNELS_DEVICE void store_rows(Real* target, int first = 0, int count = kM) const {
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      const int line = row(r) - first;
      if (line < 0 || line >= count) continue;
#pragma unroll
      for (int c = 0; c < kColumns; c += kRun) {
        Pack<Real, kRun> run;
#pragma unroll
        for (int index = 0; index < kRun; ++index) run[index] = values[r][c + index];
        store(target + line * kPitch + column(c), run);
      }
    }
  }

  /// The same for the transposed tile.
  template <int kPitch>
  KERNELS_DEVICE void store_columns(Real* target, int first, int count) const {
#pragma unroll
    for (int c = 0; c < kColumns; ++c) {
      const int line = column(c) - first;
      if (line < 0 || line >= count) continue;
#pragma unroll
      for (int r = 0; r < kRows; ++r) target[line * kPitch + row(r)] = values[r][c];
    }
  }

 private:
  using Word = std::conditional_t<sizeof(T) == 8, double, uint32_t>;

  /// 16 rows of the left operand, or 16 columns of the right one, for one instruction's depth.
  struct Fragment {
    Word words[4];
  };

  /// Steps on floats are long, and more of them at once only cost registers.
  static constexpr int unrolled_steps(int depth) {
    return sizeof(T) == 2 ? depth : kMath == Math::split && kM * kN > 512 ? 1 : 2;
  }

  /// A lane takes every kLanes-th line of an operand along the depth, and runs of four of another.
  template <bool kAlongDepth, int kLanes>
  static KERNELS_DEVICE int spread(int index, int lane) {
    return kAlongDepth ? index * kLanes + lane : (index / 4 * kLanes + lane) * 4 + index % 4;
  }

  /// If kPaired, the instruction's depths t and t + 4 stand for 2t and 2t + 1, which is how a lane
  /// holds a tile of sums. Both operands must agree on that.
  template <bool kAlongDepth, int kPitch, bool kRight, bool kPaired>
  static KERNELS_DEVICE Fragment fetch(const T* operand, int first) {
    const auto at = [&](int index, int depth) {
      return kAlongDepth ? operand + (first + index) * kPitch + depth
                         : operand + depth * kPitch + first + index;
    };
    const int lane = lane_index();
    Fragment fragment;
    if constexpr (sizeof(T) == 2 || (sizeof(T) == 4 && kAlongDepth)) {
      const int index = (kRight ? lane / 16 : lane / 8 % 2) * 8;
      const int depth = (kRight ? lane / 8 % 2 : lane / 16) * (kStep / 2);
      platform::load_matrices<!kAlongDepth>(
          fragment.words, kAlongDepth ? at(index + lane % 8, depth) : at(index, depth + lane % 8));
    } else {
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        const int half = kRight ? word % 2 : word / 2;
        fragment.words[word] =
            __builtin_bit_cast(Word, *at((kRight ? word / 2 : word % 2) * 8 + lane / 4,
                                         kPaired ? lane % 4 * 2 + half : lane % 4 + 4 * half));
      }
    }
    return fragment;
  }

  /// Rounds floats to TF32, and returns what that took away.
  static KERNELS_DEVICE Fragment round(Fragment& fragment) {
    Fragment rest = {};
    if constexpr (sizeof(T) == 4) {
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        const uint32_t whole = fragment.words[word];
        // If splitting makes a number of a NaN, the rest is still NaN.
        fragment.words[word] =
            kMath == Math::split ? (whole + 0x1000) & ~0x1FFFU : platform::round_to_tf32(whole);
        rest.words[word] =
            __float_as_uint(__uint_as_float(whole) - __uint_as_float(fragment.words[word]));
      }
    }
    return rest;
  }

  template <int kRightPitch, bool kPaired>
  KERNELS_DEVICE void step(Fragment (&a)[kM / 16], const T* right) {
    Fragment a_rest[kM / 16];
#pragma unroll
    for (int block = 0; block < kM / 16; ++block) a_rest[block] = round(a[block]);
#pragma unroll
    for (int across = 0; across < kN / 16; ++across) {
      Fragment b = fetch<kRightAlongDepth, kRightPitch, true, kPaired>(right, across * 16);
      const Fragment b_rest = round(b);
#pragma unroll
      for (int part = 0; part < kM / 8; ++part) {
        const int block = part / 2;
        const int half = part % 2 * 2;
        Real* const upper = values[2 * block] + 4 * across + half;
        Real* const lower = values[2 * block + 1] + 4 * across + half;
        Real sums[4] = {upper[0], upper[1], lower[0], lower[1]};
        if constexpr (kMath == Math::split) {
          // The tensor cores truncate as they add, so a long sum must be kept outside them.
          Real terms[4] = {};
          platform::mma<T>(terms, a_rest[block].words, b.words[half], b.words[half + 1]);
          platform::mma<T>(terms, a[block].words, b_rest.words[half], b_rest.words[half + 1]);
          platform::mma<T>(terms, a[block].words, b.words[half], b.words[half + 1]);
#pragma unroll
          for (int index = 0; index < 4; ++index) sums[index] += terms[index];
        } else {
          platform::mma<T>(sums, a[block].words, b.words[half], b.words[half + 1]);
        }
        upper[0] = sums[0];
        upper[1] = sums[1];
        lower[0] = sums[2];
        lower[1] = sums[3];
      }
    }
  }

  /// Four depths of a lane's rows or columns, in reads of four elements.
  template <bool kAlongDepth, int kPitch, int kLanes, int kCount, class Element>
  static KERNELS_DEVICE void read(Real (&factors)[kCount][4], const Element* first) {
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
      const int offset =
          kAlongDepth ? index * kLanes * kPitch : index % 4 * kPitch + index / 4 * 4 * kLanes;
      const Pack<Real, 4> pack = widen(load<4>(first + offset));
#pragma unroll
      for (int entry = 0; entry < 4; ++entry)
        factors[kAlongDepth ? index : index / 4 * 4 + entry][kAlongDepth ? entry : index % 4] =
            pack[entry];
    }
  }

  template <int kLeftPitch, int kRightPitch, class Left>
  KERNELS_DEVICE void four_steps(const Left* left, const T* right) {
    Real a[kRows][4];
    Real b[kColumns][4];
    read<kRightAlongDepth, kRightPitch, 8>(
        b, right + column(0) * (kRightAlongDepth ? kRightPitch : 1));
    read<kLeftAlongDepth, kLeftPitch, 4>(a, left + row(0) * (kLeftAlongDepth ? kLeftPitch : 1));
    // In the order that is soonest done with each read of the larger operand.
    constexpr bool kByRow = kLeftAlongDepth && kRows >= kColumns;
#pragma unroll
    for (int index = 0; index < 4 * kRows; ++index) {
      const int r = kByRow ? index / 4 : index % kRows;
      const int depth = kByRow ? index % 4 : index / kRows;
#pragma unroll
      for (int c = 0; c < kColumns; ++c) values[r][c] += a[r][depth] * b[c][depth];
    }
  }
};

}  // namespace kernels::gpu
