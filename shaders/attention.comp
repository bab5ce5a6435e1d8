#version 450
// Softmax attention without the matrix of scores. A workgroup takes a tile of the queries that
// share a KV head, and one split of the keys. A thread has four queries: their scores against four
// keys, and kOutputQuads quads of their outputs.
#include "common.glsl"
#include "storage.glsl"
#include "softmax.glsl"

layout(constant_id = 1) const uint kDType = 0;
layout(constant_id = 2) const bool kWhole = false;
layout(constant_id = 3) const uint kThreadsAcross = 16;
layout(constant_id = 4) const uint kOutputQuads = 1;
layout(constant_id = 5) const uint kValueDepth = 16;
// If set, `result` takes the partials of merge.glsl, and attention_merge finishes.
layout(constant_id = 6) const bool kSplit = false;

layout(push_constant) uniform Push {
  Address q, k, v, result;
  // `members` queries share a KV head; query i sees `first_visible` + i % `positions` keys.
  uint members, positions, keys, d;
  int first_visible;
  float scale;
  uint splits, keys_per_split, first_group;
};

const uint kDepth = 16;
const uint kThreadsDown = kWorkgroup / kThreadsAcross;
const uint kKeys = 4 * kThreadsAcross;
const uint kValueWidth = kThreadsAcross * kOutputQuads;
// The weights come first. Then one space holds in turn Q and K, the threads' maxima, and V.
const uint kStage = kKeys * (kThreadsDown | 1u);
const uint kTileK = kStage + kDepth * (kThreadsDown | 1u);
const uint kEndK = kTileK + kDepth * (kThreadsAcross | 1u);
const uint kEndV = kStage + kValueDepth * (kValueWidth | 1u);
shared vec4 tiles[kEndK > kEndV ? kEndK : kEndV];
#include "tiles.glsl"

uint x, y;
// Each vector holds the four queries.
mat4 sums[kOutputQuads];

uvec4 visible_to(uvec4 member) {
  return uvec4(clamp(first_visible + ivec4(member % positions), 0, int(keys)));
}

Source rows_of(Address tensor, uint row, uint column, bool along_depth, uint rows_left) {
  const Address corner = advance(advance(tensor, row, d * size_of(kDType)), column, size_of(kDType));
  const int columns_left = int(d - column);
  return Source(corner, d, along_depth, kWhole, along_depth ? int(rows_left) : columns_left,
                along_depth ? columns_left : int(rows_left));
}

// The maximum or the sum over the threads that have the same queries.
vec4 reduce_across(vec4 value, bool maximum) {
  barrier();
  tiles[kStage + THREAD] = value;
  barrier();
  vec4 total = maximum ? value : vec4(0);
  for (uint i = 0; i < kThreadsAcross; ++i) {
    const vec4 other = tiles[kStage + y * kThreadsAcross + i];
    total = maximum ? max(total, other) : total + other;
  }
  return total;
}

// Adds the staged values, which are keys `first` on and lines `line` on of the weights.
void add_values(uint line, uint first, uvec4 visible, bool masked) {
  for (uint i = 0; i < kValueDepth; ++i) {
    const vec4 weights = tiles[(line + i) * PITCH(kThreadsDown) + y];
    [[unroll]] for (uint quad = 0; quad < kOutputQuads; ++quad) {
      mat4 added = sums[quad];
      add_outer(added, tiles[kStage + i * PITCH(kValueWidth) + quad * kThreadsAcross + x], weights);
      // A masked value may be NaN, and 0 times NaN is not 0.
      [[unroll]] for (uint j = 0; j < 4; ++j) {
        sums[quad][j] =
            masked ? mix(sums[quad][j], added[j], lessThan(uvec4(first + i), visible)) : added[j];
      }
    }
  }
}

void write_rows(uint first_row, uint rows_left, uint split, vec4 maximum, vec4 denominator) {
  const uint quads = ceil_div(d, 4);
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    const uint row = 4 * y + i;
    const Address target = kSplit ? advance(result, (first_row + row) * splits + split, 16 * (quads + 1))
                                  : advance(result, first_row + row, d * size_of(kDType));
    if (kSplit && x == 0 && row < rows_left) {
      FloatQuads(target).at[0] = vec4(maximum[i], denominator[i], 0, 0);
    }
    [[unroll]] for (uint own = 0; own < kOutputQuads; ++own) {
      const uint quad = own * kThreadsAcross + x;
      const vec4 sum = transpose(sums[own])[i];
      if (row < rows_left && quad < quads && kSplit) {
        FloatQuads(target).at[1 + quad] = sum;
      } else if (row < rows_left && quad < quads) {
        store_quad(kDType, kWhole, target, 4 * quad, int(d - 4 * quad),
                   maximum[i] == kNoScore ? vec4(0) : sum / denominator[i]);
      }
    }
  }
}

void main() {
  x = THREAD % kThreadsAcross;
  y = THREAD / kThreadsAcross;
  // Late queries start first, since under a mask they take longest.
  const uint passes = ceil_div(members, 4 * kThreadsDown);
  const uint first_member = (passes - 1 - GROUP_INDEX % passes) * 4 * kThreadsDown;
  const uint split = GROUP_INDEX / passes % splits;
  const uint kv_head = GROUP_INDEX / passes / splits;
  const uint first_row = kv_head * members + first_member;
  const uint rows = min(4 * kThreadsDown, members - first_member);
  const uvec4 visible = visible_to(first_member + 4 * y + uvec4(0, 1, 2, 3));
  const uint position = first_member % positions;
  const uvec4 range = visible_to(position + rows > positions ? uvec4(0, positions - 1, 0, 0)
                                                             : uvec4(position, position + rows - 1, 0, 0));

  vec4 maximum = vec4(kNoScore);
  vec4 denominator = vec4(0);
  [[unroll]] for (uint quad = 0; quad < kOutputQuads; ++quad) sums[quad] = mat4(0);
  const uint end = min((split + 1) * keys_per_split, range.y);
  for (uint first = split * keys_per_split; first < end; first += kKeys) {
    mat4 scores = mat4(0);
    for (uint depth = 0; depth < d; depth += kDepth) {
      barrier();
      stage_tile(kDType, rows_of(q, first_row, depth, true, rows), kStage, kThreadsDown, kDepth);
      stage_tile(kDType, rows_of(k, kv_head * keys + first, depth, true, end - first), kTileK,
                 kThreadsAcross, kDepth);
      barrier();
      for (uint line = 0; line < kDepth; ++line) {
        add_outer(scores, tiles[kTileK + line * PITCH(kThreadsAcross) + x],
                  tiles[kStage + line * PITCH(kThreadsDown) + y]);
      }
    }

    vec4 risen = maximum;
    bvec4 seen[4];
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      scores[j] *= scale;
      seen[j] = lessThan(uvec4(first + 4 * x + j), min(visible, end));
      risen = mix(risen, max(risen, finite_or_no_score(scores[j])), seen[j]);
    }
    risen = reduce_across(risen, true);
    const vec4 factor = exp2(maximum - risen);
    maximum = risen;
    denominator *= factor;
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      const vec4 weights = weights_of(scores[j], maximum, seen[j]);
      tiles[(4 * x + j) * PITCH(kThreadsDown) + y] = weights;
      denominator += weights;
      [[unroll]] for (uint quad = 0; quad < kOutputQuads; ++quad) sums[quad][j] *= factor;
    }

    for (uint line = 0; line < min(kKeys, end - first); line += kValueDepth) {
      barrier();
      stage_tile(kDType, rows_of(v, kv_head * keys + first + line, 0, false, end - first - line),
                 kStage, kValueWidth, kValueDepth);
      barrier();
      if (first + line + kValueDepth <= range.x) {
        add_values(line, first + line, visible, false);
      } else {
        add_values(line, first + line, visible, true);
      }
    }
  }
  write_rows(first_row, rows, split, maximum, reduce_across(denominator, false));
}
