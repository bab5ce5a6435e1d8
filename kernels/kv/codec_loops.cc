// The encoders and the transforms, compiled for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kv/codec_loops.cc"
#include <hwy/foreach_target.h>

#include "kernels/kv/search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE::kv_loops {
namespace {

void encode(const Encoding& encoding, const float* rows, int64_t count, uint8_t* encoded) {
  const int bytes = row_bytes(encoding.format);
  const auto in_steps = [&](auto quantize_row, auto pack_row) {
    encode_in_steps(quantize_row, pack_row, bytes, rows, count, encoded);
  };
  switch (encoding.format) {
    case Format::turbo3:
      return in_steps(quantize_turbo3, pack_turbo3);
    case Format::turbo4:
      return in_steps(quantize_blocks<Format::turbo4>, pack_blocks<Format::turbo4>);
    case Format::tbq3:
      return in_steps(quantize_blocks<Format::tbq3>, pack_blocks<Format::tbq3>);
    case Format::polar:
    case Format::polar_preht:
      return in_steps(encoding.residual ? quantize_polar<true> : quantize_polar<false>, pack_polar);
    case Format::qjl:
      return encode_sketches(encoding.projection, rows, count, encoded);
    case Format::turbo3_tcq:
      for (int64_t i = 0; i < count; ++i) encode_trellis(rows + i * kRowSize, encoded + i * bytes);
  }
}

/// product [columns] = vector [rows] · matrix [rows][columns].
void multiply(const float* vector, const float* matrix, int rows, int columns, float* product) {
  constexpr int kStrip = 8 * kWidth;
  for (int first = 0; first < columns; first += kStrip) {
    Run<kStrip> sums;
    sums.each([](Floats& sum, int /*at*/) KERNELS_LAMBDA { sum = hn::Zero(kFloats); });
    for (int row = 0; row < rows; ++row) {
      sums.each([&](Floats& sum, int at) KERNELS_LAMBDA {
        sum = hn::MulAdd(hn::Set(kFloats, vector[row]),
                         hn::Load(kFloats, matrix + row * columns + first + at), sum);
      });
    }
    sums.store_to(product + first);
  }
}

void transform_query(const Encoding& encoding, const float* query, float* transformed) {
  const Format format = encoding.format;
  if (format == Format::qjl) {
    return multiply(query, encoding.projection.matrix, kRowSize, kSketchSize, transformed);
  }
  Row row = Row::from(query);
  if (format == Format::turbo4 || format == Format::tbq3) {
    rotate_blocks(row);
  } else if (format == Format::polar_preht) {
    row.hadamard<kRowSize>();
  } else if (format != Format::polar) {
    rotate(row, kSignsBefore, kSignsAfter);
  }
  row.store_to(transformed);
}

void untransform(const Encoding& encoding, const float* centroids, float* values) {
  if (encoding.format == Format::qjl) {
    return multiply(centroids, encoding.projection.columns, kSketchSize, kRowSize, values);
  }
  Row row = Row::from(centroids);
  unrotate(encoding.format, row);
  row.store_to(values);
}

constexpr CodecLoops kCodecLoops = {encode, transform_query, untransform};

}  // namespace
}  // namespace kernels::HWY_NAMESPACE::kv_loops
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
const kernels::kv::CodecLoops& kernels::kv::codec_loops(Isa isa) {
  return KERNELS_FOR_ISA(isa, kv_loops::kCodecLoops);
}
#endif
