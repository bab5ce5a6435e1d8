// The KV formats in the plainest code, step by step as docs/kv.md defines them: in double for the
// references, and in float for `scalar`. Only the constant tables are shared with the kernels.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "benchmarks/workloads/kv.h"
#include "kernels/kv/projection.h"

namespace bench::plain {

using kv::Format;
using kv::kBlockSize;
using kv::kRowSize;
using kv::kSketchSize;

template <class Real>
using Row = std::array<Real, kRowSize>;

/// For qjl, 1 where the sign is positive.
using Codes = std::array<uint16_t, kSketchSize>;

/// A row's fields, out of their bytes.
template <class Real>
struct Fields {
  Codes codes = {};
  /// One a block; all equal in a format with one a row.
  std::array<Real, 4> scales = {};
  bool residual = false;
};

inline unsigned bits_at(const uint8_t* bytes, int position, int width) {
  const unsigned next = position % 8 + width > 8 ? bytes[position / 8 + 1] : 0;
  return (bytes[position / 8] | next << 8) >> position % 8 & ((1U << width) - 1);
}

inline void set_bits(uint8_t* bytes, int position, int width, unsigned value) {
  value <<= position % 8;
  bytes[position / 8] |= value & 0xFF;
  if (position % 8 + width > 8) bytes[position / 8 + 1] |= value >> 8;
}

template <class Half>
float half_at(const uint8_t* bytes) {
  Half half;
  std::memcpy(&half, bytes, sizeof(half));
  return half;
}

/// A scale as the format stores it: qjl's as bf16, the others as fp16 with ties away from zero.
inline uint16_t stored_scale(Format format, float scale) {
  if (format == Format::qjl) return BFloat16(scale).bits;
  const Float16 nearest(scale);
  const auto above = std::bit_cast<Float16>(static_cast<uint16_t>(nearest.bits + 1));
  return scale - nearest == above - scale ? above.bits : nearest.bits;
}

constexpr int scale_offset(Format format, int block) {
  if (format == Format::qjl) return 32;
  return format == Format::turbo3_tcq || is_polar(format) ? 0 : block * row_bytes(format) / 4;
}

/// Calls `visit(element, offset of a bit string, position in it, width, lowest bit of the code)`
/// for each field that holds a code or a part of one. Unrolled, the positions within a block are
/// constants.
template <class Visit>
void for_each_code(Format format, const Visit& visit) {
  for (int block = 0; block < query_size(format) / kBlockSize; ++block) {
    const auto each = [&](int first_byte, int width, int lowest, auto position_of) {
#pragma GCC unroll 32
      for (int j = 0; j < kBlockSize; ++j) {
        visit(block * kBlockSize + j, first_byte, position_of(j), width, lowest);
      }
    };
    if (format == Format::qjl) {
      each(4 * block, 1, 0, [](int j) { return j; });
    } else if (format == Format::turbo3_tcq) {
      each(2 + 12 * block, 9, 0, [](int j) { return 3 * j; });
    } else if (is_polar(format)) {
      each(2 + 16 * block, 4, 0, [](int j) { return 4 * j; });
    } else if (format == Format::tbq3) {
      each(2 + 14 * block, 3, 0, [](int j) { return 3 * j; });
    } else if (format == Format::turbo4) {
      each(2 + 18 * block, 4, 0, [](int j) { return j % 16 * 8 + j / 16 * 4; });
    } else {
      each(2 + 14 * block, 2, 0, [](int j) { return 2 * j; });
      each(10 + 14 * block, 1, 2, [](int j) { return j; });
    }
  }
}

template <class Real>
Fields<Real> read_fields(Format format, const uint8_t* row) {
  Fields<Real> fields;
  for_each_code(format, [&](int i, int offset, int position, int width, int lowest) {
    fields.codes[i] |= bits_at(row + offset, position, width) << lowest;
  });
  for (int block = 0; block < 4; ++block) {
    const uint8_t* scale = row + scale_offset(format, block);
    fields.scales[block] =
        format == Format::qjl ? half_at<BFloat16>(scale) : half_at<Float16>(scale);
  }
  fields.residual = is_polar(format) && (row[66] & 1) != 0;
  return fields;
}

template <class Real>
void write_fields(Format format, const Fields<Real>& fields, uint8_t* __restrict row) {
  std::memset(row, 0, row_bytes(format));
  for_each_code(format, [&](int i, int offset, int position, int width, int lowest) {
    set_bits(row + offset, position, width, fields.codes[i] >> lowest & ((1U << width) - 1));
  });
  for (int block = 0; block < 4; ++block) {
    const uint16_t scale = stored_scale(format, static_cast<float>(fields.scales[block]));
    std::memcpy(row + scale_offset(format, block), &scale, sizeof(scale));
  }
  if (fields.residual) row[66] = 1;
}

/// Multiplies each `order` consecutive values by the unnormalised Hadamard matrix, then by `scale`.
template <class Real>
void hadamard(Row<Real>& row, int order, Real scale = 1) {
#pragma GCC unroll 7
  for (int distance = 1; distance < kRowSize; distance *= 2) {
    if (distance == order) break;
    for (int first = 0; first < kRowSize; first += 2 * distance) {
      for (int i = first; i < first + distance; ++i) {
        const Real sum = row[i] + row[i + distance];
        row[i + distance] = row[i] - row[i + distance];
        row[i] = sum;
      }
    }
  }
  for (Real& value : row) value *= scale;
}

template <class Real, size_t kPeriod>
void apply_signs(Row<Real>& row, const std::array<float, kPeriod>& signs) {
  for (size_t first = 0; first < kRowSize; first += kPeriod) {
    for (size_t i = 0; i < kPeriod; ++i) row[first + i] *= signs[i];
  }
}

/// The scaled centroids of a row of any format but qjl.
template <class Real>
Row<Real> centroids_of(Format format, bool residual, const uint8_t* bytes) {
  const Fields<Real> fields = read_fields<Real>(format, bytes);
  const std::span<const float> codebook = codebook_of(format);
  const Real step = !residual ? 0 : fields.residual ? kv::kResidualStep : -kv::kResidualStep;
  Row<Real> row;
  for (int i = 0; i < kRowSize; ++i) {
    row[i] =
        fields.scales[i / kBlockSize] * (codebook[fields.codes[i]] + step * kv::kResidualSigns[i]);
  }
  return row;
}

/// A tbq3 or polar row, fully decoded.
template <class Real>
Row<Real> decode_value(Format format, bool residual, const uint8_t* bytes) {
  Row<Real> row = centroids_of<Real>(format, residual, bytes);
  if (format == Format::tbq3) {
    hadamard(row, kBlockSize, 1 / std::sqrt(Real{kBlockSize}));
    apply_signs(row, kv::kSigns32);
  } else {
    hadamard(row, kRowSize, Real{1} / kRowSize);
  }
  return row;
}

template <class Real, class Value>
Real length_of(const Value* values, int count) {
  Real squares = 0;
  for (int i = 0; i < count; ++i) squares += Real{values[i]} * values[i];
  return std::sqrt(squares);
}

template <class Real>
class Encoder {
 public:
  /// What the codes are chosen for, and the length of the row or the scale of each block.
  struct Targets {
    std::array<Real, kSketchSize> values = {};
    std::array<Real, 4> scales = {};
  };

  Encoder(Format format, bool residual, uint64_t seed) : format_(format), residual_(residual) {
    if (format != Format::qjl) return;
    projection_.resize(kRowSize * kSketchSize);
    kv::generate_projection(seed, projection_.data());
  }

  Targets targets_of(const float* x) const {
    Targets targets;
    const bool blocks = has_blocks();
    const bool turbo = format_ == Format::turbo3 || format_ == Format::turbo3_tcq;
    if (!blocks) {
      targets.scales.fill(turbo ? length_of<Real>(x, kRowSize) : length_of<double>(x, kRowSize));
    }
    if (format_ == Format::qjl) {
      for (int i = 0; i < kRowSize; ++i) {
        for (int j = 0; j < kSketchSize; ++j) {
          targets.values[j] += Real{x[i]} * projection_[i * kSketchSize + j];
        }
      }
      return targets;
    }
    Row<Real> row;
    std::copy_n(x, kRowSize, row.begin());
    if (blocks) {
      apply_signs(row, kv::kSigns32);
      hadamard(row, kBlockSize, 1 / std::sqrt(Real{kBlockSize}));
      for (int block = 0; block < 4; ++block) {
        targets.scales[block] =
            length_of<Real>(&row[block * kBlockSize], kBlockSize) / std::sqrt(Real{kBlockSize});
      }
    } else if (turbo) {
      apply_signs(row, kv::kSignsBefore);
      hadamard(row, kRowSize, 1 / std::sqrt(Real{kRowSize}));
      apply_signs(row, kv::kSignsAfter);
    } else {
      hadamard(row, kRowSize);
    }
    const Real least = blocks ? 0 : 1e-10F;
    for (int first = 0; first < kRowSize; first += kBlockSize) {
      const Real scale = targets.scales[first / kBlockSize];
      if (scale <= least) continue;
      for (int i = first; i < first + kBlockSize; ++i) targets.values[i] = row[i] / scale;
    }
    return targets;
  }

  /// The codes of the targets, in any format but turbo3_tcq.
  Codes codes_for(const Targets& targets) const {
    Codes codes = {};
    if (format_ == Format::qjl) {
      for (int j = 0; j < kSketchSize; ++j) codes[j] = targets.values[j] > 0;
    } else if (format_ == Format::tbq3) {
      for (int k = 0; k < 7; ++k) {
        const Real middle = (Real{kv::kTbq3Centroids[k]} + kv::kTbq3Centroids[k + 1]) / 2;
        for (int i = 0; i < kRowSize; ++i) codes[i] += targets.values[i] > middle;
      }
    } else {
      std::span<const float> thresholds = kv::kPolarThresholds;
      if (format_ == Format::turbo3) thresholds = kv::kTurbo3Thresholds;
      if (format_ == Format::turbo4) thresholds = kv::kTurbo4Thresholds;
      for (const Real threshold : thresholds) {
        for (int i = 0; i < kRowSize; ++i) codes[i] += targets.values[i] >= threshold;
      }
    }
    for (int block = 0; block < 4 && has_blocks(); ++block) {
      if (targets.scales[block] == 0) std::fill_n(&codes[block * kBlockSize], kBlockSize, 0);
    }
    return codes;
  }

  /// The sum whose sign is polar's residual bit.
  Real residual_of(const Targets& targets, const Fields<Real>& fields) const {
    Real sum = 0;
    for (int i = 0; i < kRowSize; ++i) {
      sum += (targets.values[i] - kv::kPolarCentroids[fields.codes[i]]) * kv::kResidualSigns[i];
    }
    return sum;
  }

  /// Sets the scales and the residual bit that go with the codes.
  void complete(const Targets& targets, Fields<Real>& fields) const {
    fields.scales = targets.scales;
    fields.residual = residual_ && residual_of(targets, fields) > 0;
    if (format_ != Format::turbo3 && format_ != Format::turbo3_tcq) return;
    Row<Real> chosen;
    for (int i = 0; i < kRowSize; ++i) chosen[i] = codebook_of(format_)[fields.codes[i]];
    fields.scales.fill(targets.scales[0] / length_of<Real>(chosen.data(), kRowSize));
  }

  Fields<Real> choose(const Targets& targets) const {
    Fields<Real> fields;
    if (format_ == Format::turbo3_tcq) {
      viterbi(targets, fields);
    } else {
      fields.codes = codes_for(targets);
    }
    complete(targets, fields);
    return fields;
  }

  void encode(const float* x, uint8_t* row) const {
    write_fields(format_, choose(targets_of(x)), row);
  }

 private:
  bool has_blocks() const { return format_ == Format::turbo4 || format_ == Format::tbq3; }

  static void viterbi(const Targets& targets, Fields<Real>& fields) {
    std::array<Real, 512> costs = {};
    std::array<std::array<uint8_t, 64>, kRowSize> choices;
    for (int t = 0; t < kRowSize; ++t) {
      std::array<Real, 64> least;
      for (int shared = 0; shared < 64; ++shared) {
        least[shared] = costs[8 * shared];
        choices[t][shared] = 0;
        for (int p = 1; p < 8; ++p) {
          const bool better = costs[8 * shared + p] < least[shared];
          choices[t][shared] = better ? p : choices[t][shared];
          least[shared] = better ? costs[8 * shared + p] : least[shared];
        }
      }
      for (int top = 0; top < 512; top += 64) {
        for (int shared = 0; shared < 64; ++shared) {
          const Real error = targets.values[t] - kv::kTrellisCodebook[top + shared];
          costs[top + shared] = error * error + least[shared];
        }
      }
    }
    auto state = std::ranges::min_element(costs) - costs.begin();
    for (int t = kRowSize - 1; t >= 0; --t) {
      fields.codes[t] = state;
      state = 8 * (state % 64) + choices[t][state % 64];
    }
  }

  Format format_;
  bool residual_;
  std::vector<float> projection_;
};

}  // namespace bench::plain
