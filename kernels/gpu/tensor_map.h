// The elementwise kernels, and how other operations use them to move data.
#pragma once

#include "kernels/gpu/tensor.h"
#include "kernels/gpu/walk.h"

namespace kernels::gpu::tensors {

enum class MapLayout {
  /// A thread takes whole runs of a row.
  runs,
  /// A thread takes single elements: for short rows and odd strides.
  elements,
  /// A block takes a tile, and turns each transposed input in shared memory.
  tiles,
};

inline constexpr int kMostMapThreads = 512;
/// With all its loads started together, these keep the 30 KB or so in flight that a multiprocessor
/// needs to fill its share of the bandwidth.
inline constexpr int kMapRuns = 2;
inline constexpr int kMapElements = 4;
inline constexpr int kTileElements = 8;

struct MapFunction {
  enum class Kind { copy, unary, binary } kind = Kind::copy;
  UnaryFunction unary = {};
  Binary binary = {};
};

/// Its arrays are x, y and the output, in that order.
struct MapJob {
  const void* x;
  const void* y;
  void* out;
  MapFunction function;
  int columns;
  int column_strides[2];
  /// Runs, elements or tiles: in a row, and in all.
  Divisor in_row;
  uint32_t count;
  /// Over the rows, or for tiles over the planes.
  Walk<int, 3> walk;
  /// Whether runs start at the output's boundaries rather than the row's.
  bool shifted;

  // For tiles.
  int rows;
  int row_strides[3];
  Divisor in_column;
  int row_bits;
  int column_bits;
  int pitch;
  bool turned[2];
};

using MapKernel = void (*)(MapJob);
MapKernel map_kernel(DType dtype, bool binary, MapLayout layout);

/// An elementwise operation into any view.
class Map {
 public:
  /// The kernels' offsets have 32 bits, so it is cut into launches that span under `most_extent`.
  Map(std::string_view op, const MapFunction& function, const ConstView& x, const ConstView* y,
      const View& out, int threads = 256, int64_t most_extent = int64_t{1} << 30);

  void operator()(const void* x, const void* y, void* out, Stream stream) const;
  std::string label() const;

 private:
  struct Piece {
    MapLayout layout;
    MapJob job;
    Grid grid;
    std::array<int64_t, 3> offsets;
  };

  DType dtype_;
  std::vector<Piece> pieces_;
};

inline View dense(DType dtype, const Shape& shape) { return {nullptr, dtype, shape}; }

/// Fills in the plan's `workgroup`, which must be a power of two from a warp to `most`.
int choose_workgroup(Plan& plan, std::string_view op, int usual, int most);

}  // namespace kernels::gpu::tensors
