// What a streaming filter remembers of its input, and a view of that joined to the present call's.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/core/buffer.h"

namespace kernels::dsp {

/// A signal whose samples [−early, size) are at `data`, with a copy of [−joint, joint) around
/// `seam`. Elsewhere it is zero.
template <class T>
struct Signal {
  const T* data;
  int64_t size;
  int64_t early = 0;
  const T* seam = nullptr;
  int64_t joint = 0;

  /// Samples [begin, begin + count): in place if they are contiguous, or else copied to `spare`.
  const T* window(int64_t begin, int64_t count, T* spare) const {
    if (begin >= -early && begin + count <= size) return data + begin;
    copy(begin, count, spare);
    return spare;
  }

  void copy(int64_t begin, int64_t count, T* to) const {
    const int64_t end = begin + count;
    const int64_t known = std::clamp(-std::max(early, joint), begin, end);
    const int64_t present = std::clamp(-early, known, end);
    const int64_t over = std::clamp(size, present, end);
    T* next = std::fill_n(to, known - begin, T{0});
    if (present > known) next = std::copy(seam + known, seam + present, next);
    if (over > present) next = std::copy(data + present, data + over, next);
    std::fill_n(next, end - over, T{0});
  }
};

template <class T>
class History {
 public:
  /// Keeps the last `length` samples.
  explicit History(int64_t length)
      : length_(length),
        short_call_(std::max<int64_t>(length, 1024)),
        samples_(length + 2 * short_call_) {
    reset();
  }

  void reset() {
    std::fill_n(samples_.data(), length_, T{0});
    end_ = length_;
  }

  /// Calls `body(Signal)` with `in` and what came before it, and then remembers `in`. A short input
  /// is copied behind the history. Of a long one only the start is, so any window of up to `length`
  /// + 1 samples is contiguous in one place or the other.
  template <class Body>
  void feed(std::span<const T> in, const Body& body) {
    const int64_t size = std::ssize(in);
    const int64_t copied = size <= short_call_ ? size : length_;
    if (end_ + copied > samples_.size()) {
      std::copy_n(&samples_[end_ - length_], length_, samples_.data());
      end_ = length_;
    }
    T* seam = samples_.data() + end_;
    std::copy_n(in.data(), copied, seam);
    if (copied == size) {
      body(Signal<T>{seam, size, length_});
      end_ += size;
    } else {
      body(Signal<T>{in.data(), size, 0, seam, length_});
      std::copy(in.end() - length_, in.end(), samples_.data());
      end_ = length_;
    }
  }

 private:
  int64_t length_, short_call_;
  Buffer<T> samples_;
  int64_t end_ = 0;
};

}  // namespace kernels::dsp
