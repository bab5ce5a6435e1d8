#include "kernels/fft/columns.h"

#include <algorithm>

#include "kernels/fft/roots.h"

namespace kernels::fft {
namespace {

template <class T>
Buffer<std::complex<T>> direct_sum_roots(int radix) {
  const Roots<T> roots(radix, true);
  const int half = radix / 2;
  Buffer<std::complex<T>> table(round_up(half, kPrimeBlock) * half);
  std::complex<T>* next = table.data();
  for (int first = 1; first <= half; first += kPrimeBlock) {
    for (int j = 1; j <= half; ++j) {
      for (int k = first; k < first + kPrimeBlock; ++k) *next++ = roots(j * k);
    }
  }
  return table;
}

/// A cache line between the first pass's blocks keeps their rows out of each other's cache sets.
template <class T>
constexpr int64_t kGap = 64 / sizeof(std::complex<T>);

}  // namespace

template <class T>
Columns<T>::Columns(const Loops<T>& loops, const ColumnRecipe& recipe, bool inverse)
    : loops_(&loops),
      length_(recipe.length),
      padded_(recipe.padded),
      inverse_(inverse),
      first_level_values_(0.7 * caches().l1 / sizeof(Complex)) {
  const int64_t whole = padded_ > 0 ? padded_ : length_;
  const Roots<T> roots(whole, inverse && padded_ == 0);
  int64_t block = whole;
  for (const int radix : recipe.radices) {
    const bool unrolled = radix <= kMaxRadix && loops.pass[radix] != nullptr;
    Level level{radix, block / radix, unrolled ? loops.pass[radix] : loops.prime_pass, {}, {}};
    if (!unrolled) level.roots = direct_sum_roots<T>(radix);
    if (level.count > 1) {
      level.twiddles = Buffer<Complex>(level.count * (radix - 1));
      Complex* next = level.twiddles.data();
      for (int64_t p = 0; p < level.count; ++p) {
        for (int k = 1; k < radix; ++k) *next++ = roots(whole / block * p * k);
      }
    }
    block = level.count;
    levels_.push_back(std::move(level));
  }
  if (padded_ > 0) plan_convolution();
}

template <class T>
void Columns<T>::plan_convolution() {
  chirp_ = chirp<T>(length_, inverse_);
  const int64_t lanes = loops_->lanes;
  const Buffer<Complex> scratch(scratch_size(1));
  std::fill_n(scratch.data(), padded_ * lanes, Complex());
  for (int64_t j = 0; j < length_; ++j)
    scratch[j * lanes] = scratch[(padded_ - j) % padded_ * lanes] = std::conj(chirp_[j]);
  const Strip<T> strip = dense_strip(scratch.data(), lanes);
  transform(strip, strip, 1, scratch.data() + padded_ * lanes, false, nullptr);
  response_ = Buffer<Complex>(padded_);
  for (int64_t k = 0; k < padded_; ++k) response_[k] = scratch[k * lanes] / static_cast<T>(padded_);
}

template <class T>
int64_t Columns<T>::scratch_size(int64_t vectors) const {
  const int64_t rows = padded_ > 0 ? 2 * padded_ : length_;
  return round_up(rows * vectors * loops_->lanes, kGap<T>) + levels_.front().radix * kGap<T>;
}

template <class T>
int64_t Columns<T>::work() const {
  return (padded_ > 0 ? 2 * padded_ : length_) * std::ssize(levels_);
}

template <class T>
std::string Columns<T>::name() const {
  std::string text;
  for (const Level& level : levels_)
    text += (text.empty() ? "" : "*") + std::to_string(level.radix);
  return padded_ > 0 ? "chirp(" + text + ")" : text;
}

/// The passes after the first: in place in scratch, depth first, until the last one scatters its
/// results to their rows in natural order.
template <class T>
struct Columns<T>::Descent {
  Pass<T> pass;
  const Level* last;
  int64_t pitch;
  int64_t out_last;
  int64_t first_level_values;

  void select(const Level& level) {
    pass.radix = level.radix;
    pass.twiddles = level.twiddles.data();
    pass.roots = level.roots.data();
  }

  /// `blocks` blocks, `stride` apart. Block b's bin k goes to out + (b + k · blocks) · out_step.
  void run(const Level* level, Complex* data, int64_t blocks, int64_t stride, Complex* out,
           int64_t out_step) {
    const int64_t out_pitch = blocks * out_step;
    if (level == last) {
      select(*level);
      pass.groups = 1;
      pass.count = blocks;
      pass.in = {pitch, stride, 0, pitch};
      pass.out = {out_pitch, out_step, 0, out_last};
      return level->loop(pass, data, out);
    }
    const int64_t leg = level->count * pitch;
    const bool together = level + 1 == last && blocks * stride <= first_level_values;
    for (int64_t block = 0; block < (together ? 1 : blocks); ++block) {
      Complex* first = data + block * stride;
      select(*level);
      pass.groups = together ? blocks : 1;
      pass.count = level->count;
      pass.in = pass.out = {leg, pitch, stride, pitch};
      level->loop(pass, first, first);
      if (!together) run(level + 1, first, level->radix, leg, out + block * out_step, out_pitch);
    }
    if (!together) return;
    select(*last);
    pass.count = level->radix;
    pass.in = {pitch, leg, stride, pitch};
    pass.out = {out_pitch * level->radix, out_pitch, out_step, out_last};
    last->loop(pass, data, out);
  }
};

template <class T>
void Columns<T>::transform(Strip<T> in, Strip<T> out, int64_t vectors, Complex* scratch,
                           bool inverse, Lookahead* ahead) const {
  const Level& first = levels_.front();
  const int64_t pitch = vectors * loops_->lanes;
  const int64_t block = first.count * pitch + kGap<T>;
  Descent descent{.pass = {.radix = first.radix,
                           .inverse = inverse,
                           .groups = 1,
                           .count = first.count,
                           .vectors = vectors,
                           .in = {first.count * in.pitch, in.pitch, 0, in.last},
                           .out = {block, pitch, 0, pitch},
                           .twiddles = first.twiddles.data(),
                           .roots = first.roots.data(),
                           .lookahead = ahead},
                  .last = &levels_.back(),
                  .pitch = pitch,
                  .out_last = out.last,
                  .first_level_values = first_level_values_};
  if (first.count > 1) {
    first.loop(descent.pass, in.data, scratch);
    descent.run(&first + 1, scratch, first.radix, block, out.data, out.pitch);
  } else if (in.data != out.data || in.last >= pitch - loops_->lanes) {
    descent.pass.out = {out.pitch, 0, 0, out.last};
    first.loop(descent.pass, in.data, out.data);
  } else {
    // In place, an overlapping last vector would read what its neighbour has written.
    first.loop(descent.pass, in.data, scratch);
    loops_->scale_rows({scratch, block, pitch}, out, first.radix, vectors, nullptr);
  }
}

template <class T>
void Columns<T>::run(Strip<T> in, Strip<T> out, int64_t vectors, Complex* scratch,
                     Lookahead* ahead) const {
  if (padded_ == 0) return transform(in, out, vectors, scratch, inverse_, ahead);
  const int64_t pitch = vectors * loops_->lanes;
  const Strip<T> signal = dense_strip(scratch, pitch);
  Complex* rest = scratch + padded_ * pitch;
  loops_->scale_rows(in, signal, length_, vectors, chirp_.data());
  std::fill(scratch + length_ * pitch, rest, Complex());
  transform(signal, signal, vectors, rest, false, ahead);
  loops_->scale_rows(signal, signal, padded_, vectors, response_.data());
  // A second forward transform leaves bin k in row −k, and needs no second set of twiddles.
  transform(signal, signal, vectors, rest, false, ahead);
  std::copy_n(scratch, pitch, rest);
  loops_->scale_rows({rest, -pitch, pitch}, out, length_, vectors, chirp_.data());
}

template <class T>
Strips<T>::Strips(const Loops<T>& loops, int64_t height, int64_t width, int threads)
    : lanes_(loops.lanes), height_(height), width_(width), vectors_(ceil_div(width, lanes_)) {
  const int64_t vector_bytes = lanes_ * sizeof(std::complex<T>);
  const int64_t column_bytes = height * vector_bytes;
  // Near data is taken in strips that fit the first-level cache with their source. Far data comes
  // faster in runs of several cache lines, as long as a strip then fits the second level.
  // So does data beyond the first level whose rows start in the same few cache sets.
  int64_t most = caches().l1 * 0.34 / column_bytes;
  const bool aliased = width * sizeof(std::complex<T>) % 1024 == 0;
  if (column_bytes * vectors_ > (aliased ? 2 * caches().l1 : caches().l2 / 2)) {
    const int64_t run = aliased ? 1024 : 512;
    most = std::max(most, std::min<int64_t>(run / vector_bytes, caches().l2 * 0.5 / column_bytes));
  }
  most = std::max(most, 64 / vector_bytes);
  count_ = round_up(ceil_div(vectors_, most), threads);
  // A ragged last vector must be in one strip with the vector that it overlaps.
  count_ = std::min(count_, width % lanes_ == 0 ? vectors_ : vectors_ - 1);
}

template class Columns<float>;
template class Columns<double>;
template class Strips<float>;
template class Strips<double>;

}  // namespace kernels::fft
