#version 450
// A cascade of sections on one span of one channel, a tile at a time. For each section a thread runs
// over its samples from rest, a scan turns those states into the true ones, and it runs again.
//
// Where a channel has several spans, a first launch notes in `ends` what each leaves when it starts
// from rest. In the second a span's state is the sum of the earlier ones', each carried up to it.
#include "common.glsl"

layout(constant_id = 1) const uint kSections = 1;
layout(constant_id = 2) const bool kNotesEnds = false;
layout(constant_id = 3) const bool kStreams = false;

// `sections` has for each kSectionFloats: a dsp::Section, then its state matrix over kRun × 2^j
// samples. `carries` is the cascade's state matrix over 0, 1, … spans. `ends` is
// [channel][span][state], where the first is the caller's state.
layout(push_constant) uniform Push {
  Address x, y, state, sections, carries, ends;
  uint samples, spans, span_length, state_pitch, first_state, first_group;
};

const uint kRun = 16;
const uint kSectionFloats = 6 + 4 * 8;
const uint kStates = 2 * kSections;

// A gap after each thread's run spreads them over the banks.
shared float tile[kWorkgroup * (kRun + 1)];
#define SAMPLE(index) tile[(index) + (index) / kRun]
shared vec2 scan[2][kWorkgroup];
shared float states[kStates];

struct Section {
  float direct, feed1, back1, feed2, back2, centre;
};

float advance_section(Section c, float value, inout vec2 s) {
  precise const float result = fma(c.direct, value, s.x);
  precise const vec2 next = vec2(fma(c.back1, result, fma(c.feed1, value, s.y)),
                                 fma(c.back2, result, fma(c.feed2, value, c.centre * s.y)));
  s = next;
  return result;
}

Floats callers_state(uint channel) { return Floats(advance(advance(state, channel, 4 * state_pitch), first_state, 4)); }

// Threads share the terms of each state's sum.
void find_start(uint channel, uint span) {
  const uint kShares = kWorkgroup / kStates;
  const uint row = THREAD % kStates;
  Floats earlier = Floats(advance(ends, channel * spans, 4 * kStates));
  float sum = 0;
  if (!kNotesEnds && spans > 1) {
    for (uint back = THREAD / kStates; back <= span && THREAD < kShares * kStates; back += kShares) {
      // Later sections don't feed earlier ones.
      for (uint column = 0; column <= (row | 1u); ++column) {
        sum += Floats(carries).at[(back * kStates + row) * kStates + column] * earlier.at[(span - back) * kStates + column];
      }
    }
  } else if (span == 0 && THREAD < kStates) {
    const float given = kStreams ? callers_state(channel).at[row] : 0;
    if (kNotesEnds) earlier.at[row] = given;
    sum = kNotesEnds ? 0 : given;
  }
  tile[THREAD] = sum;
  barrier();
  if (THREAD >= kStates) return;
  for (uint share = 1; share < kShares; ++share) sum += tile[share * kStates + row];
  states[row] = sum;
}

// Of the tile's `count` samples, the thread has `values`.
void filter_tile(uint section, uint count, inout float values[kRun]) {
  Floats table = Floats(advance(sections, section, 4 * kSectionFloats));
  const Section c = Section(table.at[0], table.at[1], table.at[2], table.at[3], table.at[4], table.at[5]);
  const vec2 start = vec2(states[2 * section], states[2 * section + 1]);
  vec2 s = THREAD == 0 ? start : vec2(0);
  [[unroll]] for (uint i = 0; i < kRun; ++i) advance_section(c, values[i], s);

  uint level = 0;
  [[unroll]] for (uint distance = 1; distance < kWorkgroup; distance *= 2, ++level) {
    scan[level % 2][THREAD] = s;
    barrier();
    const uint at = 6 + 4 * level;
    const mat2 rows = mat2(table.at[at], table.at[at + 1], table.at[at + 2], table.at[at + 3]);
    if (THREAD >= distance) s += scan[level % 2][THREAD - distance] * rows;
  }
  scan[level % 2][THREAD] = s;
  barrier();
  s = THREAD == 0 ? start : scan[level % 2][THREAD - 1];
  [[unroll]] for (uint i = 0; i < kRun; ++i) {
    if (THREAD * kRun + i < count) values[i] = advance_section(c, values[i], s);
  }
  if (THREAD == (count - 1) / kRun) {
    states[2 * section] = s.x;
    states[2 * section + 1] = s.y;
  }
  barrier();
}

void main() {
  // Nothing follows the last span.
  const uint launched = kNotesEnds ? spans - 1 : spans;
  const uint channel = GROUP_INDEX / launched;
  const uint span = GROUP_INDEX % launched;
  find_start(channel, span);

  const uint end = min((span + 1) * span_length, samples);
  for (uint first = span * span_length; first < end; first += kWorkgroup * kRun) {
    const uint count = min(end - first, kWorkgroup * kRun);
    Floats from = Floats(advance(advance(x, channel * samples, 4), first, 4));
    barrier();
    [[unroll]] for (uint i = 0; i < kRun; ++i) {
      const uint index = i * kWorkgroup + THREAD;
      SAMPLE(index) = index < count ? from.at[index] : 0;
    }
    barrier();
    float values[kRun];
    [[unroll]] for (uint i = 0; i < kRun; ++i) values[i] = SAMPLE(THREAD * kRun + i);
    for (uint section = 0; section < kSections; ++section) filter_tile(section, count, values);
    if (!kNotesEnds) {
      [[unroll]] for (uint i = 0; i < kRun; ++i) SAMPLE(THREAD * kRun + i) = values[i];
      barrier();
      Floats to = Floats(advance(advance(y, channel * samples, 4), first, 4));
      [[unroll]] for (uint i = 0; i < kRun; ++i) {
        const uint index = i * kWorkgroup + THREAD;
        if (index < count) to.at[index] = SAMPLE(index);
      }
    }
  }

  if (THREAD >= kStates) return;
  if (kNotesEnds) {
    Floats(advance(ends, channel * spans + span + 1, 4 * kStates)).at[THREAD] = states[THREAD];
  } else if (kStreams && span == spans - 1) {
    callers_state(channel).at[THREAD] = states[THREAD];
  }
}
