#include <cstring>

#include "kernels/core/dtype.h"
#include "kernels/core/error.h"
#include "kernels/core/threads.h"
#include "kernels/kv/kv.h"
#include "kernels/kv/loops.h"
#include "kernels/kv/projection.h"

namespace kernels::kv {
namespace {

constexpr int kEntries = kRowSize * kSketchSize;

void round_projection(const float* columns, int16_t* rounded) {
  float scale = std::numeric_limits<float>::max();
  for (int j = 0; j < kSketchSize; ++j) {
    float squares = 0;
    for (const float entry : std::span(columns + j * kRowSize, kRowSize)) {
      squares += entry * entry;
      scale = std::min(scale, 32767 / std::abs(entry));
    }
    scale = std::min(scale, Projection::kRoundedLength / std::sqrt(squares));
  }
  constexpr int kPanel = Projection::kPanel;
  for (int j = 0; j < kSketchSize; ++j) {
    for (int i = 0; i < kRowSize; ++i) {
      rounded[(j / kPanel * kRowSize + i / 2 * 2) * kPanel + j % kPanel * 2 + i % 2] =
          static_cast<int16_t>(std::lround(columns[j * kRowSize + i] * scale));
    }
  }
}

template <class Half>
float read_half(const uint8_t* bytes) {
  return std::bit_cast<Half>(static_cast<uint16_t>(bytes[0] | bytes[1] << 8));
}

/// The field of `width` bits, 9 at most, at a position in a bit string.
unsigned field(const uint8_t* bytes, int position, int width) {
  const int shift = position % 8;
  const unsigned above = shift + width > 8 ? bytes[position / 8 + 1] << 8 : 0;
  return ((bytes[position / 8] | above) >> shift) & ((1U << width) - 1);
}

/// Writes the scaled centroids of a row; for qjl, its scaled signs.
void unpack(Format format, bool residual, const uint8_t* row, float* values) {
  const std::span<const float> codebook = codebook_of(format);
  if (format == Format::qjl) {
    const float scale = static_cast<float>(kSketchScale) * read_half<BFloat16>(row + 32);
    for (int j = 0; j < kSketchSize; ++j) values[j] = scale * (2.F * field(row, j, 1) - 1);
  } else if (format == Format::turbo3_tcq) {
    const float scale = read_half<Float16>(row);
    for (int i = 0; i < kRowSize; ++i) values[i] = scale * codebook[field(row + 2, 3 * i, 9)];
  } else if (is_polar(format)) {
    const float scale = read_half<Float16>(row);
    const float step = residual ? kResidualStep * (2 * (row[66] & 1) - 1) : 0;
    for (int i = 0; i < kRowSize; ++i) {
      values[i] = scale * (codebook[field(row + 2, 4 * i, 4)] + step * kResidualSigns[i]);
    }
  } else {
    for (int first = 0; first < kRowSize; first += kBlockSize, row += row_bytes(format) / 4) {
      const float scale = read_half<Float16>(row);
      for (int j = 0; j < kBlockSize; ++j) {
        const unsigned code = format == Format::tbq3 ? field(row + 2, 3 * j, 3)
                              : format == Format::turbo4
                                  ? field(row + 2, j % 16 * 8 + j / 16 * 4, 4)
                                  : field(row + 2, 2 * j, 2) | field(row + 10, j, 1) << 2;
        values[first + j] = scale * codebook[code];
      }
    }
  }
}

/// The number of rows in `floats`, once the other array is known to hold as many.
int64_t count_rows(const char* call, const char* name, size_t floats, const char* other_name,
                   size_t other, int other_row) {
  require(floats % kRowSize == 0, "kv ", call, ": ", name, " has ", floats,
          " floats, which is not a multiple of ", kRowSize);
  const size_t count = floats / kRowSize;
  require(other == count * other_row, "kv ", call, ": ", other_name, " has ", other,
          " elements, but needs ", count, "x", other_row);
  return static_cast<int64_t>(count);
}

/// Runs `body(Range)` over the rows, each of which takes about `nanoseconds`.
template <class Body>
void share_rows(int64_t count, double nanoseconds, int threads, const Body& body) {
  parallel(threads_for(nanoseconds * count, threads), [&](Team team) { body(team.share(count)); });
}

}  // namespace

Codec::Codec(Format format, const CodecOptions& options)
    : format_(format), residual_(options.residual), execution_(options.execution.resolved()) {
  require(!residual_ || is_polar(format), "kv codec: ", name_of(format), " has no residual bit");
  if (format != Format::qjl) return;
  matrix_ = Buffer<float>(kEntries);
  columns_ = Buffer<float>(kEntries);
  rounded_ = Buffer<int16_t>(kEntries);
  generate_projection(options.seed, matrix_.data());
  for (int entry = 0; entry < kEntries; ++entry) {
    columns_[entry % kSketchSize * kRowSize + entry / kSketchSize] = matrix_[entry];
  }
  round_projection(columns_.data(), rounded_.data());
}

void Codec::encode(std::span<const float> rows, std::span<uint8_t> encoded) const {
  const int bytes = row_bytes(format_);
  const int64_t count = count_rows("encode", "rows", rows.size(), "encoded", encoded.size(), bytes);
  const Encoding encoding{format_, residual_, {matrix_.data(), columns_.data(), rounded_.data()}};
  const double nanoseconds = format_ == Format::turbo3_tcq ? 2500
                             : format_ == Format::qjl      ? 200
                                                           : 40;
  share_rows(count, nanoseconds, execution_.threads, [&](Range share) {
    codec_loops(execution_.isa)
        .encode(encoding, rows.data() + share.begin * kRowSize, share.size(),
                encoded.data() + share.begin * bytes);
  });
}

void Codec::decode(std::span<const uint8_t> encoded, std::span<float> rows) const {
  const int bytes = row_bytes(format_);
  const int64_t count = count_rows("decode", "rows", rows.size(), "encoded", encoded.size(), bytes);
  const Encoding encoding{format_, residual_, {matrix_.data(), columns_.data(), rounded_.data()}};
  share_rows(count, format_ == Format::qjl ? 700 : 100, execution_.threads, [&](Range share) {
    std::array<float, kSketchSize> centroids;
    for (int64_t row = share.begin; row < share.end; ++row) {
      unpack(format_, residual_, &encoded[row * bytes], centroids.data());
      codec_loops(execution_.isa).untransform(encoding, centroids.data(), &rows[row * kRowSize]);
    }
  });
}

void Codec::transform_queries(std::span<const float> queries, std::span<float> transformed) const {
  const int size = query_size(format_);
  const int64_t count = count_rows("transform_queries", "queries", queries.size(), "transformed",
                                   transformed.size(), size);
  const Encoding encoding{format_, residual_, {matrix_.data(), columns_.data(), rounded_.data()}};
  share_rows(count, format_ == Format::qjl ? 600 : 15, execution_.threads, [&](Range share) {
    for (int64_t row = share.begin; row < share.end; ++row) {
      codec_loops(execution_.isa)
          .transform_query(encoding, &queries[row * kRowSize], &transformed[row * size]);
    }
  });
}

}  // namespace kernels::kv
