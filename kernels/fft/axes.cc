// Transforms along axes other than the last, and their composition into several dimensions.
#include "kernels/fft/columns.h"
#include "kernels/fft/planner.h"

namespace kernels::fft {
namespace {

/// Down the columns of each item, a strip at a time. May be in place.
template <class T>
class Down final : public Stage<T> {
 public:
  Down(const Loops<T>& loops, const ColumnRecipe& recipe, int64_t width, bool inverse, int team)
      : size_(recipe.length * width),
        far_(size_ * static_cast<int64_t>(sizeof(std::complex<T>)) > caches().l2 * 0.5),
        columns_(loops, recipe, inverse),
        strips_(loops, recipe.length, width, team) {
    this->own_size = columns_.scratch_size(strips_.most_vectors());
    this->work = columns_.work() * ceil_div(width, loops.lanes);
    this->name = columns_.name();
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    for (int64_t at = 0; at < count * size_; at += size_) {
      strips_.for_each(crew.team, as_complex(in) + at, as_complex(out) + at, far_, columns_.work(),
                       [&](Range vectors, Strip<T> from, Strip<T> to, Lookahead* ahead) {
                         columns_.run(from, to, vectors.size(), crew.own,
                                      far_ ? ahead : crew.ahead);
                       });
    }
    crew.team.barrier();
  }

 private:
  int64_t size_;
  bool far_;
  Columns<T> columns_;
  Strips<T> strips_;
};

/// Long columns, too few to fill a vector, are transformed as rows. May be in place.
template <class T>
class Transposed final : public Stage<T> {
 public:
  Transposed(const Loops<T>& loops, int64_t length, int64_t width, StagePointer<T> rows)
      : loops_(loops), length_(length), width_(width), rows_(std::move(rows)) {
    this->shared_size = 2 * whole_lines(length * width) + rows_->shared_size;
    this->own_size = rows_->own_size;
    this->work = rows_->work * width;
    this->name = "transposed(" + rows_->name + ")";
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    const int64_t size = length_ * width_;
    std::complex<T>* source = crew.shared;
    std::complex<T>* result = source + whole_lines(size);
    const auto [begin, end] = crew.team.share(length_, loops_.lanes);
    for (int64_t at = begin * width_; count > 0; --count, at += size) {
      loops_.transpose(as_complex(in) + at, width_, source + begin, length_, end - begin, width_);
      crew.team.barrier();
      rows_->run(as_real(source), as_real(result), width_, crew.beyond(2 * whole_lines(size)));
      loops_.transpose(result + begin, length_, as_complex(out) + at, width_, width_, end - begin);
      crew.team.barrier();
    }
  }

 private:
  const Loops<T>& loops_;
  int64_t length_, width_;
  StagePointer<T> rows_;
};

/// Small items, one in each lane: every axis is then a matter of columns. May be in place.
template <class T>
class Across final : public Stage<T> {
 public:
  Across(const Loops<T>& loops, int64_t size, int64_t vectors,
         const std::vector<ColumnRecipe>& recipes, bool inverse)
      : loops_(loops), size_(size), vectors_(vectors) {
    this->grain = vectors * loops.lanes;
    int64_t scratch = 0;
    int64_t inner = size;
    for (const ColumnRecipe& recipe : recipes) {
      inner /= recipe.length;
      axes_.push_back({Columns<T>(loops, recipe, inverse), recipe.length, inner});
      scratch = std::max(scratch, axes_.back().columns.scratch_size(inner * vectors));
      this->work += axes_.back().columns.work() * size / recipe.length / loops.lanes;
      this->name += (this->name.empty() ? "across " : ", ") + axes_.back().columns.name();
    }
    this->own_size = whole_lines(size * this->grain) + scratch;
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    std::complex<T>* tile = crew.own;
    std::complex<T>* scratch = tile + whole_lines(size_ * this->grain);
    const Range mine = crew.team.share(count, loops_.lanes);
    for (int64_t first = mine.begin; first < mine.end; first += this->grain) {
      const int64_t items = std::min(this->grain, mine.end - first);
      const int64_t vectors = items == this->grain ? vectors_ : ceil_div(items, loops_.lanes);
      const int64_t pitch = vectors * loops_.lanes;
      // Idle lanes would otherwise hold anything, subnormals included.
      if (items < pitch) std::fill_n(as_real(tile), 2 * size_ * pitch, T{0});
      loops_.transpose(as_complex(in) + first * size_, size_, tile, pitch, items, size_);
      for (const Axis& axis : axes_) {
        for (int64_t at = 0; at < size_; at += axis.length * axis.inner) {
          const Strip<T> strip = dense_strip(tile + at * pitch, axis.inner * pitch);
          axis.columns.run(strip, strip, axis.inner * vectors, scratch, crew.ahead);
        }
      }
      loops_.transpose(tile, pitch, as_complex(out) + first * size_, size_, size_, items);
    }
    crew.team.barrier();
  }

 private:
  struct Axis {
    Columns<T> columns;
    int64_t length, inner;
  };

  const Loops<T>& loops_;
  int64_t size_, vectors_;
  std::vector<Axis> axes_;
};

/// An item of several dimensions: `slices` transforms the sub-arrays of fewer, and `rest` the
/// remaining axes. Those go last and in place, but first and into scratch if the result is real.
template <class T>
class Composed final : public Stage<T> {
 public:
  struct Layout {
    int64_t slices;
    /// Real values of a slice.
    int64_t input, output;
    bool real_result;
  };

  Composed(const Layout& layout, int64_t items, StagePointer<T> slices, StagePointer<T> rest)
      : layout_(layout), slices_(std::move(slices)), rest_(std::move(rest)) {
    this->grain = round_up(items, rest_->grain);
    kept_ = layout.real_result ? whole_lines(this->grain * layout.slices * layout.input / 2) : 0;
    // Each thread of a team has slices to itself, so their shared scratch is its own.
    this->shared_size = kept_ + std::max(rest_->shared_size, slices_->shared_size);
    this->own_size =
        std::max(rest_->own_size, whole_lines(slices_->own_size) + slices_->shared_size);
    this->work = layout.slices * slices_->work + rest_->work;
    this->name = rest_->name + " by " + slices_->name;
  }

  void run(const T* in, T* out, int64_t count, const Crew<T>& crew) const override {
    for (int64_t first = 0; first < count; first += this->grain) {
      const int64_t items = std::min(this->grain, count - first);
      const T* from = in + first * layout_.slices * layout_.input;
      T* to = out + first * layout_.slices * layout_.output;
      if (layout_.real_result) {
        rest_->run(from, as_real(crew.shared), items, crew.beyond(kept_));
        from = as_real(crew.shared);
      }
      const Range mine = crew.team.share(items * layout_.slices);
      run_items(*slices_, from + mine.begin * layout_.input, to + mine.begin * layout_.output,
                mine.size(), layout_.input, layout_.output,
                {{}, crew.own + whole_lines(slices_->own_size), crew.own, crew.ahead});
      crew.team.barrier();
      if (!layout_.real_result) rest_->run(to, to, items, crew);
    }
  }

 private:
  Layout layout_;
  StagePointer<T> slices_, rest_;
  int64_t kept_;
};

Shape without_first(const Shape& shape) { return Shape({shape.begin() + 1, shape.end()}); }

}  // namespace

template <class T>
void Planner<T>::offer_across(Offer<T>& best, const Shape& shape, int axes, bool inverse,
                              int64_t count) {
  const int64_t size = shape.elements();
  for (const Loops<T>* loops : widths_) {
    const int64_t lanes = loops->lanes;
    const int64_t bytes = size * lanes * sizeof(std::complex<T>);
    if (bytes > caches().l2 / 2 || lanes >= 4 * count) continue;
    // Several vectors share the cost of the calls, while the tile stays in the nearest cache.
    const int64_t vectors = std::clamp<int64_t>(caches().l1 / 8 / bytes, 1, ceil_div(count, lanes));
    const double ragged = size % lanes == 0 ? 0 : size < lanes ? 1 : 0.5;
    double cycles = 2 * round_up(size, lanes) *
                    (1 + 0.25 * std::log2(lanes) + ragged + memory_cycles(2 * bytes));
    std::vector<ColumnRecipe> recipes;
    int64_t outer = 1;
    for (int axis = 0; axis < axes; outer *= shape[axis++]) {
      recipes.push_back(columns_.plan(*loops, shape[axis]));
      cycles += recipes.back().cycles * size / shape[axis] + 4 * kCallCycles * outer / vectors;
    }
    // A team shares out items, so it gains nothing on a few.
    best.consider(cycles * round_up(count, lanes * team_) / lanes / count, [=] {
      return std::make_unique<Across<T>>(*loops, size, vectors, recipes, inverse);
    });
  }
}

template <class T>
Offer<T> Planner<T>::first_axis(int64_t length, int64_t width, bool inverse) {
  Offer<T> best;
  const double traffic = memory_cycles(length * width * sizeof(std::complex<T>));
  for (const Loops<T>* loops : widths_) {
    if (width < loops->lanes) continue;
    const ColumnRecipe recipe = columns_.plan(*loops, length);
    const double ragged = width % loops->lanes == 0 ? 0 : 1.2;
    const int64_t vectors = ceil_div(width, loops->lanes);
    const int64_t strips = std::max<int64_t>(1, width / loops->lanes);
    const double idle = static_cast<double>(round_up(strips, team_)) / strips;
    best.consider((recipe.cycles + length * (ragged + traffic)) * vectors * idle + 3 * kCallCycles,
                  [=, team = team_] {
                    return std::make_unique<Down<T>>(*loops, recipe, width, inverse, team);
                  });
  }
  const Loops<T>& loops = widest();
  if (width >= 4 * loops.lanes) return best;
  const Offer<T> rows = complex_rows({length, inverse, width});
  const double tiles = ceil_div(length, loops.lanes) * ceil_div(width, loops.lanes);
  best.consider(
      rows.cycles * width +
          2 * tiles * (2.5 * loops.lanes + traffic * std::min<int64_t>(width, loops.lanes)) +
          4 * kCallCycles,
      [=, &loops] { return std::make_unique<Transposed<T>>(loops, length, width, rows.build()); });
  return best;
}

template <class T>
Offer<T> Planner<T>::transform(const Shape& shape, FftKind kind, int64_t count) {
  const bool inverse = is_inverse(kind);
  const bool real = kind == FftKind::real_forward || kind == FftKind::real_inverse;
  const int64_t last = shape.back();
  if (shape.rank() == 1)
    return real ? real_rows(last, inverse, count) : complex_rows({last, inverse, count});

  Shape spectrum = shape;
  if (real) spectrum[shape.rank() - 1] = last / 2 + 1;
  const int64_t size = spectrum.elements();
  // Small items go through each step a few at a time, as many as stay in the nearest cache.
  const int64_t items =
      std::clamp<int64_t>(caches().l1 / 4 / (size * sizeof(std::complex<T>)), 1, count);
  Offer<T> best;
  const auto compose = [&](const Shape& slice, const Offer<T>& rest) {
    const int64_t slices = shape.elements() / slice.elements();
    const int64_t rows = slice.elements() / last;
    const typename Composed<T>::Layout layout{slices, rows * input_values(last, kind),
                                              rows * output_values(last, kind),
                                              kind == FftKind::real_inverse};
    const int team = std::exchange(team_, 1);
    const Offer<T> each = transform(slice, kind, ceil_div(items * slices, team));
    team_ = team;
    best.consider(each.cycles * round_up(slices, team) + rest.cycles + kCallCycles, [=] {
      return std::make_unique<Composed<T>>(layout, items, each.build(), rest.build());
    });
  };
  compose(without_first(shape), first_axis(shape[0], size / shape[0], inverse));
  if (real) {
    Offer<T> rest;
    offer_across(rest, spectrum, shape.rank() - 1, inverse, count);
    if (rest.build) compose({last}, rest);
  } else {
    offer_across(best, shape, shape.rank(), inverse, count);
  }
  return best;
}

template class Planner<float>;
template class Planner<double>;

}  // namespace kernels::fft
