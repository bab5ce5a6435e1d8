// The loops between butterflies: transposes, products, and the steps of real transforms.
#include "kernels/core/without_bf16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fft/arrays.cc"
#include <hwy/foreach_target.h>

#include "kernels/fft/complex-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernels::HWY_NAMESPACE {
namespace {

using std::complex;

template <class T>
void transpose_matrix(const complex<T>* in, int64_t in_pitch, complex<T>* out, int64_t out_pitch,
                      int64_t rows, int64_t columns) {
  constexpr int kWidth = kComplexLanes<T>;
  const int64_t height = std::min<int64_t>(rows, kWidth);
  const int64_t width = std::min<int64_t>(columns, kWidth);
  // Ragged tiles overlap their neighbours; only a side shorter than a vector is masked.
  const auto tiles = [&](auto full) KERNELS_LAMBDA {
    for (int64_t top = 0; top < rows; top += kWidth) {
      const int64_t row = std::min(top, rows - height);
      for (int64_t left = 0; left < columns; left += kWidth) {
        const int64_t column = std::min(left, columns - width);
        const complex<T>* from = in + row * in_pitch + column;
        complex<T>* to = out + column * out_pitch + row;
        Vector<T> x[kWidth];
        unroll<kWidth>([&](auto r) KERNELS_LAMBDA {
          x[r] = full ? load_complex(from) : load_complex(from, width);
          hop(from, full || r + 1 < height ? in_pitch : 0);
        });
        transpose_complex(x);
        unroll<kWidth>([&](auto c) KERNELS_LAMBDA {
          if (full || (c < width && height == kWidth)) {
            store_complex(x[c], to);
          } else if (c < width) {
            store_complex(x[c], to, height);
          }
          hop(to, out_pitch);
        });
      }
    }
  };
  if (height == kWidth && width == kWidth) return tiles(std::true_type());
  tiles(std::false_type());
}

template <class T>
void twiddle_transpose(const complex<T>* in, int64_t in_pitch, complex<T>* out, int64_t rows,
                       const complex<T>* fine, const complex<T>* coarse, fft::Lookahead* ahead) {
  constexpr int kWidth = kComplexLanes<T>;
  for (int64_t top = 0; top < rows; top += kWidth) {
    look_ahead(ahead, kWidth);
    const int64_t row = std::min(top, rows - kWidth);
    const complex<T>* from = in + row * in_pitch;
    Vector<T> x[kWidth];
    unroll<kWidth>([&](auto r) KERNELS_LAMBDA {
      x[r] = times(times_scalar(load_complex(from), coarse + row + r),
                   load_complex(fine + (row + r) * kWidth));
      hop(from, in_pitch);
    });
    transpose_complex(x);
    complex<T>* to = out + row;
    unroll<kWidth>([&](auto lane) KERNELS_LAMBDA {
      store_complex(x[lane], to);
      hop(to, rows);
    });
  }
}

template <class T>
void scale_rows(fft::Strip<T> in, fft::Strip<T> out, int64_t rows, int64_t vectors,
                const complex<T>* factors) {
  constexpr int kWidth = kComplexLanes<T>;
  for (int64_t row = 0; row < rows; ++row, in.data += in.pitch, out.data += out.pitch) {
    for (int64_t column = 0; column < vectors * kWidth; column += kWidth) {
      auto x = load_complex(in.data + std::min(column, in.last));
      if (factors != nullptr) x = times_scalar(x, factors + row);
      store_complex(x, out.data + std::min(column, out.last));
    }
  }
}

template <class T>
void multiply(const complex<T>* a, const complex<T>* b, const complex<T>* addend, complex<T>* out,
              int64_t count) {
  const auto step = [&](int64_t at, auto... part) KERNELS_LAMBDA {
    auto x = times(load_complex(a + at, part...), load_complex(b + at, part...));
    if (addend != nullptr) x = hn::Add(x, load_complex(addend + at, part...));
    store_complex(x, out + at, part...);
  };
  int64_t at = 0;
  for (; at + kComplexLanes<T> <= count; at += kComplexLanes<T>) step(at);
  if (at < count) step(at, count - at);
}

template <class T>
void fold(const complex<T>* in, complex<T>* out, int64_t half, Range bins,
          const complex<T>* factors, T scale) {
  using V = Vector<T>;
  constexpr int kWidth = kComplexLanes<T>;
  const V scales = hn::Set(Tag<T>(), scale);
  // Replaces the values at k and half − k by their results.
  const auto mix = [&](V& low, V& high, V factor) KERNELS_LAMBDA {
    const V mirrored = conjugate(high);
    const V sum = hn::Add(low, mirrored);
    const V turned = times(hn::Sub(low, mirrored), factor);
    low = hn::MulAdd(sum, scales, turned);
    high = conjugate(hn::MulSub(sum, scales, turned));
  };
  if (bins.size() < kWidth) {
    for (int64_t k = bins.begin; k < bins.end; ++k) {
      V low = load_complex(in + k, 1);
      V high = load_complex(in + half - k, 1);
      mix(low, high, load_complex(factors + k - 1, 1));
      store_complex(low, out + k, 1);
      store_complex(high, out + half - k, 1);
    }
    return;
  }
  const auto get = [&](int64_t k, V& low, V& high) KERNELS_LAMBDA {
    low = load_complex(in + k);
    high = reverse_complex(load_complex(in + half - k - (kWidth - 1)));
    mix(low, high, load_complex(factors + k - 1));
  };
  const auto put = [&](int64_t k, V low, V high) KERNELS_LAMBDA {
    store_complex(low, out + k);
    store_complex(reverse_complex(high), out + half - k - (kWidth - 1));
  };
  // The last vector may overlap the one before, so it is read before anything is written.
  const int64_t last = bins.end - kWidth;
  V last_low;
  V last_high;
  get(last, last_low, last_high);
  for (int64_t k = bins.begin; k < last; k += kWidth) {
    V low;
    V high;
    get(k, low, high);
    put(k, low, high);
  }
  put(last, last_low, last_high);
}

template <class T>
void separate(complex<T>* low, complex<T>* high, complex<T>* apart, const complex<T>* factors,
              int64_t count, bool inverse) {
  for (int64_t at = 0; at < count; at += kComplexLanes<T>) {
    const auto first = load_complex(factors + at);
    const auto second = load_complex(factors + count + at);
    if (inverse) {
      const auto a = times(load_complex(apart + at), first);
      const auto b = times(load_complex(apart + count + at), second);
      store_complex(conjugate(hn::Sub(a, b)), high + at);
      store_complex(hn::Add(a, b), low + at);
    } else {
      const auto a = load_complex(low + at);
      const auto b = conjugate(load_complex(high + at));
      store_complex(times(hn::Add(a, b), first), apart + at);
      store_complex(times(hn::Sub(a, b), second), apart + count + at);
    }
  }
}

template <class T>
void mirror(const complex<T>* in, int64_t in_pitch, complex<T>* out, int64_t out_pitch,
            int64_t rows, int64_t columns) {
  constexpr int kWidth = kComplexLanes<T>;
  for (; rows > 0; --rows, in -= in_pitch, out += out_pitch) {
    if (columns < kWidth) {
      for (int64_t at = 0; at < columns; ++at) out[at] = std::conj(in[-at]);
      continue;
    }
    for (int64_t next = 0; next < columns; next += kWidth) {
      const int64_t at = std::min(next, columns - kWidth);
      store_complex(conjugate(reverse_complex(load_complex(in - at - (kWidth - 1)))), out + at);
    }
  }
}

template <class T>
void zip(const T* real, const T* imaginary, complex<T>* out, int64_t count) {
  const Tag<T> d;
  if (count < kLanes<T>) {
    for (int64_t at = 0; at < count; ++at) out[at] = {real[at], imaginary ? imaginary[at] : 0};
    return;
  }
  for (int64_t next = 0; next < count; next += kLanes<T>) {
    const int64_t at = std::min(next, count - kLanes<T>);
    const auto first = hn::LoadU(d, real + at);
    const auto second = imaginary ? hn::LoadU(d, imaginary + at) : hn::Zero(d);
    store_complex(hn::InterleaveWholeLower(d, first, second), out + at);
    store_complex(hn::InterleaveWholeUpper(d, first, second), out + at + kComplexLanes<T>);
  }
}

template <class T>
void unzip(const complex<T>* in, T scale, T* real, T* imaginary, int64_t count) {
  const Tag<T> d;
  if (count < kLanes<T>) {
    for (int64_t at = 0; at < count; ++at) {
      real[at] = scale * in[at].real();
      if (imaginary) imaginary[at] = scale * in[at].imag();
    }
    return;
  }
  for (int64_t next = 0; next < count; next += kLanes<T>) {
    const int64_t at = std::min(next, count - kLanes<T>);
    const auto low = hn::Mul(load_complex(in + at), hn::Set(d, scale));
    const auto high = hn::Mul(load_complex(in + at + kComplexLanes<T>), hn::Set(d, scale));
    hn::StoreU(hn::ConcatEven(d, high, low), d, real + at);
    if (imaginary) hn::StoreU(hn::ConcatOdd(d, high, low), d, imaginary + at);
  }
}

/// kVectors vectors of each output row, of which the last holds `tail` values.
template <class T, int kVectors>
void dense_panel(const T* in, T* out, int64_t rows, int64_t inputs, int64_t outputs,
                 const T* matrix, int64_t tail) {
  const Tag<T> d;
  const int64_t pitch = round_up(outputs, kLanes<T>);
  for (; rows > 0; --rows, in += inputs, out += outputs) {
    // Even and odd terms apart: that halves the chain of additions, and its rounding error.
    Vector<T> sums[2][kVectors];
    unroll<kVectors>([&](auto v) KERNELS_LAMBDA { sums[0][v] = sums[1][v] = hn::Zero(d); });
    const auto add = [&](int64_t j, Vector<T>* to) KERNELS_LAMBDA {
      const auto x = hn::Set(d, in[j]);
      unroll<kVectors>([&](auto v) KERNELS_LAMBDA {
        to[v] = hn::MulAdd(x, hn::Load(d, matrix + j * pitch + v * kLanes<T>), to[v]);
      });
    };
    for (int64_t j = 0; j + 1 < inputs; j += 2) {
      add(j, sums[0]);
      add(j + 1, sums[1]);
    }
    if (inputs % 2 == 1) add(inputs - 1, sums[0]);
    unroll<kVectors>([&](auto v) KERNELS_LAMBDA {
      const auto sum = hn::Add(sums[0][v], sums[1][v]);
      if (v + 1 < kVectors || tail == kLanes<T>) return hn::StoreU(sum, d, out + v * kLanes<T>);
      hn::StoreN(sum, d, out + v * kLanes<T>, tail);
    });
  }
}

template <class T>
void dense(const T* in, T* out, int64_t rows, int64_t inputs, int64_t outputs, const T* matrix) {
  static constexpr std::array kPanels = {dense_panel<T, 1>, dense_panel<T, 2>, dense_panel<T, 3>,
                                         dense_panel<T, 4>, dense_panel<T, 5>};
  constexpr int64_t kWidest = kPanels.size() * kLanes<T>;
  for (int64_t at = 0; at < outputs; at += kWidest) {
    const int64_t last = std::min(kWidest, outputs - at) - 1;
    kPanels[last / kLanes<T>](in, out + at, rows, inputs, outputs, matrix + at,
                              last % kLanes<T> + 1);
  }
}

template <class T>
void add_fft_array_loops(fft::Loops<T>& loops) {
  loops.transpose = transpose_matrix<T>;
  loops.twiddle_transpose = twiddle_transpose<T>;
  loops.scale_rows = scale_rows<T>;
  loops.multiply = multiply<T>;
  loops.fold = fold<T>;
  loops.separate = separate<T>;
  loops.mirror = mirror<T>;
  loops.zip = zip<T>;
  loops.unzip = unzip<T>;
  loops.dense = dense<T>;
}

}  // namespace
}  // namespace kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernels::fft {

template <class T>
const Loops<T>& loops_for(Isa isa) {
  static const auto kTables = [] {
    std::array<Loops<T>, 4> tables{};
    for (const Isa each : available_isas()) {
      Loops<T>& loops = tables[static_cast<size_t>(each)];
      add_butterflies(each, loops);
      KERNELS_FOR_ISA(without_bf16(each), add_fft_array_loops<T>(loops));
    }
    return tables;
  }();
  return kTables[static_cast<size_t>(isa)];
}

template const Loops<float>& loops_for(Isa);
template const Loops<double>& loops_for(Isa);

}  // namespace kernels::fft
#endif
