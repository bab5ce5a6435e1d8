#include "tests/gpu/emulation/hopper.h"

#include <cmath>
#include <cstring>

#include "tests/gpu/emulation/matrices.h"

namespace emulation {
namespace {

using kernels::DType;
using namespace kernels::gpu::hopper;

/// In its 128-byte mode, the hardware takes bits 7 to 9 of an address into bits 4 to 6.
char* swizzled(uint32_t address) { return shared_at<char>(address ^ (address >> 3 & 0x70)); }

struct Barrier {
  int32_t bytes;
  uint16_t pending;
  uint16_t count : 15;
  uint16_t parity : 1;

  void update(int arrivals, int expected) {
    if (arrivals > pending) fault("an arrival too many at a barrier");
    pending -= arrivals;
    bytes += expected;
    if (pending > 0 || bytes != 0) return;
    pending = count;
    parity ^= 1;
  }
};

/// Calls `move(shared, global)` for each element of a panel; `global` is null outside the array.
template <class Move>
void for_each_element(uint32_t panel, const Array& array, int place, int line, int matrix,
                      const Move& move) {
  if (panel % 1024 != 0) fault("a misaligned panel");
  const int64_t bytes = size_of(array.dtype);
  char* const data = static_cast<char*>(const_cast<void*>(array.data));
  for (int row = 0; row < array.panel_lines; ++row) {
    for (int column = 0; column < kLineBytes / bytes; ++column) {
      const int64_t index =
          matrix * array.matrix_stride + (line + row) * array.line_stride + place + column;
      const bool inside =
          place + column < array.length && line + row < array.lines && matrix < array.matrices;
      move(swizzled(panel + row * kLineBytes + column * bytes),
           inside ? data + index * bytes : nullptr);
    }
  }
}

Array array_of(const TensorMap& map) {
  Array array{};
  std::memcpy(static_cast<void*>(&array), &map, sizeof(array));
  return array;
}

float value_at(const void* address, DType dtype) {
  if (dtype == DType::f16) return *static_cast<const kernels::Float16*>(address);
  if (dtype == DType::bf16) return *static_cast<const kernels::BFloat16*>(address);
  return std::bit_cast<float>(*static_cast<const uint32_t*>(address) >> 13 << 13);
}

/// One row or column of an operand, by the manual's canonical layouts for the 128-byte mode.
std::array<float, 16> line_of(uint64_t descriptor, bool across, DType dtype, int index) {
  if (descriptor >> 62 != 1) fault("a descriptor of another mode");
  const auto field = [&](int first) { return static_cast<int>(descriptor >> first & 0x3FFF) * 16; };
  const int leading = field(16);
  const int stride = field(32);
  const int bytes = static_cast<int>(size_of(dtype));
  std::array<float, 16> line{};
  for (int depth = 0; depth < 32 / bytes; ++depth) {
    const int offset =
        across ? index / 64 * leading + index % 64 * 2 + depth / 8 * stride + depth % 8 * 128
               : index / 8 * stride + index % 8 * 128 + depth * bytes;
    line[depth] = value_at(swizzled(field(0) + offset), dtype);
  }
  return line;
}

void multiply(const Product& product) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  std::array<std::array<float, 16>, 2> rows{};
  if (product.left_words == nullptr) {
    for (int r = 0; r < 2; ++r) {
      const int row = static_cast<int>(threadIdx.x / 32 % 4) * 16 + r * 8 + lane / 4;
      rows[r] = line_of(product.left, product.left_across, product.dtype, row);
    }
  } else {
    std::array<uint16_t, 8> own{};
    std::memcpy(own.data(), product.left_words, sizeof(own));
    const auto* const quad = gather(own) + lane / 4 * 4;
    for (int r = 0; r < 2; ++r) {
      for (int depth = 0; depth < 16; ++depth) {
        rows[r][depth] =
            value_at(&quad[depth % 8 / 2][depth / 8 * 4 + r * 2 + depth % 2], product.dtype);
      }
    }
  }
  for (int c = 0; c < product.columns; ++c) {
    const auto column = line_of(product.right, product.right_across, product.dtype,
                                c / 2 * 8 + lane % 4 * 2 + c % 2);
    for (int r = 0; r < 2; ++r) {
      double terms[16];
      for (int depth = 0; depth < 16; ++depth)
        terms[depth] = double{rows[r][depth]} * column[depth];
      float& sum = product.sums[r * product.columns + c];
      sum = add_truncating(product.adds ? sum : 0, terms, 16);
    }
  }
}

}  // namespace

void start_product(const Product& product) {
  defer(Queue::products, [product] { multiply(product); });
}

}  // namespace emulation

namespace kernels::gpu::hopper {

using emulation::Barrier;

TensorMap map_of(const Array& array) {
  const auto is_whole = [&](int64_t stride, int64_t count) {
    return count == 1 || stride * size_of(array.dtype) % 16 == 0;
  };
  if (!is_aligned(array.data) || !is_whole(array.line_stride, array.lines) ||
      !is_whole(array.matrix_stride, array.matrices) || array.panel_lines > 256 ||
      array.length * array.lines * array.matrices == 0) {
    throw Error("the copy engine can't take this array");
  }
  TensorMap map{};
  std::memcpy(&map, &array, sizeof(array));
  return map;
}

void init_barrier(uint32_t barrier, int count) {
  const auto arrivals = static_cast<uint16_t>(count);
  *shared_at<Barrier>(barrier) = {0, arrivals, arrivals, 0};
}

void arrive_expecting(uint32_t barrier, int bytes) {
  shared_at<Barrier>(barrier)->update(1, bytes);
}

void await(uint32_t barrier, int parity) {
  emulation::wait_until([=] { return shared_at<Barrier>(barrier)->parity != parity; });
}

void load_panel(uint32_t panel, const TensorMap& map, int place, int line, int matrix,
                uint32_t barrier, bool /*to_pair*/) {
  const Array array = emulation::array_of(map);
  emulation::for_each_element(panel, array, place, line, matrix, [&](char* shared, char* global) {
    uint32_t word = 0;
    if (global != nullptr) std::memcpy(&word, global, size_of(array.dtype));
    if (array.tf32 && std::isfinite(std::bit_cast<float>(word))) word += 0x1000;
    std::memcpy(shared, &word, size_of(array.dtype));
  });
  shared_at<Barrier>(barrier)->update(0, -array.panel_lines * kLineBytes);
}

void store_panel(uint32_t panel, const TensorMap& map, int place, int line, int matrix) {
  emulation::defer(emulation::Queue::stores, [=, array = emulation::array_of(map)] {
    emulation::for_each_element(panel, array, place, line, matrix, [&](char* shared, char* global) {
      if (global != nullptr) std::memcpy(global, shared, size_of(array.dtype));
    });
  });
  emulation::commit(emulation::Queue::stores);
}

}  // namespace kernels::gpu::hopper
