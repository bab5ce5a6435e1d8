#version 450
// One pass of Stockham's algorithm along the middle axis of [outer][kSpan × kLength][kInner] complex
// values. A workgroup transforms kLines lines of kLength points that are kSpan apart. Its first
// butterflies read memory and its last write it; those between work in shared memory.
#include "common.glsl"

const uint kComplex = 0, kReal = 1, kHalfSpectrum = 2, kFolded = 3;

layout(constant_id = 1) const uint kLength = 1;
layout(constant_id = 2) const uint kLines = 1;
// Four bits each, the first lowest.
layout(constant_id = 3) const uint kRadices = 1;
layout(constant_id = 4) const uint kStages = 1;
// The most points that a thread holds in a stage.
layout(constant_id = 5) const uint kHeld = 1;
layout(constant_id = 6) const uint kSpan = 1;
// The product of the earlier passes' lengths.
layout(constant_id = 7) const uint kDone = 1;
layout(constant_id = 8) const uint kInner = 1;
// How the input gives the points, how long its axis is, and how many points there are before zeros.
layout(constant_id = 9) const uint kReads = kComplex;
layout(constant_id = 10) const uint kInLength = 1;
layout(constant_id = 11) const uint kPoints = 1;
layout(constant_id = 12) const bool kConjugatesInput = false;
layout(constant_id = 13) const bool kHasBefore = false;
// Points beyond the output's axis are dropped. Only a lone pass writes kFolded.
layout(constant_id = 14) const uint kWrites = kComplex;
layout(constant_id = 15) const uint kOutLength = 1;
layout(constant_id = 16) const bool kConjugatesOutput = false;
layout(constant_id = 17) const bool kHasAfter = false;

// `roots` are those of kLength. `twiddles` and `folds` are tables for `long_root`: of kDone × kLength
// and of the real length. `before` and `after` have a factor for each point.
layout(push_constant) uniform Push {
  Address x, y, roots, twiddles, folds, before, after;
  uint lines, first_group;
};

layout(buffer_reference, std430, buffer_reference_align = 8) buffer Complexes { vec2 at[]; };

// A gap after every 16 points, and an odd pitch, spread strided accesses over the banks.
const uint kPitch = (kLength + kLength / 16) | 1u;
shared vec2 points[kLines * kPitch];
#define POINT(line, place) points[(line) * kPitch + (place) + (place) / 16]

const uint kInStride = kSpan * kInner, kOutStride = kDone * kInner;
const uint kFineRoots = 1024;
const uint kMostRadix = 13;

vec2 times(vec2 a, vec2 b) { return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
vec2 times_minus_i(vec2 a) { return vec2(a.y, -a.x); }
vec2 conjugate(vec2 a) { return vec2(a.x, -a.y); }
vec2 entry(Address array, uint index) { return Complexes(advance(array, index, 8)).at[0]; }

vec2 long_root(Address table, uint k) {
  return times(Complexes(table).at[k % kFineRoots], Complexes(table).at[kFineRoots + k / kFineRoots]);
}

// Links bin k of a real transform to the complex one of half its length, either way.
vec2 fold(vec2 bin, vec2 mirror, uint k) {
  return bin + conjugate(mirror) + times_minus_i(times(long_root(folds, k), bin - conjugate(mirror)));
}

vec2 read(uint first, uint position) {
  if (kReads == kReal) return vec2(Floats(advance(x, first + position * kInner, 4)).at[0], 0);
  const vec2 value = entry(x, first + position * kInner);
  return kConjugatesInput ? conjugate(value) : value;
}

vec2 fetch(uint line, uint place) {
  const uint position = line / kInner % kSpan + place * kSpan;
  const uint first = line / kInStride * kInLength * kInner + line % kInner;
  if (kPoints < kSpan * kLength && position >= kPoints) return vec2(0);
  vec2 value;
  if (kReads == kFolded) {
    // Forward, the half-length transform lacks the last bin, which is its first.
    const uint middle = kPoints > kInLength ? kInLength : kPoints;
    value = fold(read(first, position % kInLength), read(first, (middle - position) % kInLength), position);
    if (kPoints > kInLength) value *= 0.5;
  } else if (kReads == kHalfSpectrum && position >= kInLength) {
    value = conjugate(read(first, kPoints - position));
  } else {
    value = read(first, position);
  }
  if (kHasBefore) value = times(value, entry(before, position));
  return kDone > 1 ? times(value, long_root(twiddles, line / kInner % kDone * place)) : value;
}

void deliver(uint line, uint place, vec2 value) {
  const uint j = line / kInner % kSpan;
  const uint position = (j / kDone * kLength + place) * kDone + j % kDone;
  if (kOutLength < kSpan * kLength && position >= kOutLength) return;
  if (kHasAfter) value = times(value, entry(after, position));
  const uint index = (line / kInStride * kOutLength + position) * kInner + line % kInner;
  if (kWrites == kReal) {
    Floats(advance(y, index, 4)).at[0] = value.x;
  } else {
    Complexes(advance(y, index, 8)).at[0] = kConjugatesOutput ? conjugate(value) : value;
  }
}

void butterfly2(inout vec2 a, inout vec2 b) {
  const vec2 difference = a - b;
  a += b;
  b = difference;
}

// Leaves the bins in a, c, b, d.
void butterfly4(inout vec2 a, inout vec2 b, inout vec2 c, inout vec2 d) {
  butterfly2(a, c);
  butterfly2(b, d);
  d = times_minus_i(d);
  butterfly2(a, b);
  butterfly2(c, d);
}

vec2 held[kHeld + kMostRadix];

// Transforms `radix` of the held points in place. Bin k is left at `place_of(radix, k)`.
void butterfly(uint radix, uint at) {
  if (radix == 2) {
    butterfly2(held[at], held[at + 1]);
  } else if (radix % 4 == 0) {
    if (radix == 8) {
      [[unroll]] for (uint i = 0; i < 4; ++i) butterfly2(held[at + i], held[at + 4 + i]);
      held[at + 5] = (held[at + 5] + times_minus_i(held[at + 5])) * sqrt(0.5);
      held[at + 6] = times_minus_i(held[at + 6]);
      held[at + 7] = (times_minus_i(held[at + 7]) - held[at + 7]) * sqrt(0.5);
    }
    [[unroll]] for (uint i = at; i < at + radix; i += 4) butterfly4(held[i], held[i + 1], held[i + 2], held[i + 3]);
  } else {
    // Bins k and radix − k share their sums of cosines and of sines.
    const uint pairs = radix / 2;
    vec2 sums[kMostRadix / 2], differences[kMostRadix / 2];
    const vec2 first = held[at];
    [[unroll]] for (uint j = 0; j < pairs; ++j) {
      sums[j] = held[at + 1 + j] + held[at + radix - 1 - j];
      differences[j] = times_minus_i(held[at + 1 + j] - held[at + radix - 1 - j]);
      held[at] += sums[j];
    }
    [[unroll]] for (uint k = 1; k <= pairs; ++k) {
      vec2 even = first, odd = vec2(0);
      [[unroll]] for (uint j = 0; j < pairs; ++j) {
        const vec2 root = Complexes(roots).at[(j + 1) * k % radix * (kLength / radix)];
        even += root.x * sums[j];
        odd += root.y * differences[j];
      }
      held[at + k] = even - odd;
      held[at + radix - k] = even + odd;
    }
  }
}

uint place_of(uint radix, uint k) {
  const uint reversed = (k & 1u) << 2 | (k & 2u) | k >> 2;
  return radix == 8 ? reversed : radix == 4 ? reversed / 2 : k;
}

// `done` is the product of the earlier stages' radices.
void run_stage(uint radix, uint done, bool fetches, bool delivers) {
  const uint span = kLength / radix;
  const uint rounds = ceil_div(kLines * span, kWorkgroup);
  // Neighbouring threads take what is adjacent in memory.
  const bool across = fetches ? kInStride > 1 : delivers && kOutStride > 1;
  const uint first_line = GROUP_INDEX * kLines;
  [[unroll]] for (uint turn = 0; turn < rounds; ++turn) {
    const uint item = min(turn * kWorkgroup + THREAD, kLines * span - 1);
    const uint line = across ? item % kLines : item / span;
    const uint j = across ? item / kLines : item % span;
    [[unroll]] for (uint r = 0; r < radix; ++r) {
      vec2 value = fetches ? fetch(min(first_line + line, lines - 1), j + r * span) : POINT(line, j + r * span);
      if (!fetches && r > 0) value = times(value, Complexes(roots).at[j % done * r * (span / done)]);
      held[turn * radix + r] = value;
    }
    butterfly(radix, turn * radix);
  }
  if (!fetches && !delivers) barrier();
  [[unroll]] for (uint turn = 0; turn < rounds; ++turn) {
    const uint item = turn * kWorkgroup + THREAD;
    const uint line = across ? item % kLines : item / span;
    const uint j = across ? item / kLines : item % span;
    if (item < kLines * span && first_line + line < lines) {
      [[unroll]] for (uint r = 0; r < radix; ++r) {
        const uint place = (j / done * radix + r) * done + j % done;
        if (delivers) {
          deliver(first_line + line, place, held[turn * radix + place_of(radix, r)]);
        } else {
          POINT(line, place) = held[turn * radix + place_of(radix, r)];
        }
      }
    }
  }
  if (!delivers) barrier();
}

#define RADIX(stage) (kRadices >> 4 * (stage) & 15u)

void main() {
  const bool folds_output = kWrites == kFolded;
  run_stage(RADIX(0), 1, true, kStages == 1 && !folds_output);
  if (kStages > 2) run_stage(RADIX(1), RADIX(0), false, false);
  if (kStages > 3) run_stage(RADIX(2), RADIX(0) * RADIX(1), false, false);
  if (kStages > 4) run_stage(RADIX(3), RADIX(0) * RADIX(1) * RADIX(2), false, false);
  if (kStages > 5) run_stage(RADIX(4), RADIX(0) * RADIX(1) * RADIX(2) * RADIX(3), false, false);
  if (kStages > 1) run_stage(RADIX(kStages - 1), kLength / RADIX(kStages - 1), false, !folds_output);
  if (!folds_output) return;
  for (uint item = THREAD; item < kLines * kOutLength; item += kWorkgroup) {
    const uint line = item / kOutLength;
    const uint k = item % kOutLength;
    if (GROUP_INDEX * kLines + line >= lines) return;
    const vec2 bin = fold(POINT(line, k % kLength), POINT(line, (kLength - k) % kLength), k);
    deliver(GROUP_INDEX * kLines + line, k, 0.5 * bin);
  }
}
