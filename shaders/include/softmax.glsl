// A softmax that is taken a tile at a time. Scores are powers of two.

// The running maximum before any finite score. It is finite, so differences of maxima are too.
const float kNoScore = -3.4e38;

vec4 finite_or_no_score(vec4 scores) {
  return mix(vec4(kNoScore), scores, lessThan(abs(scores), vec4(-kNoScore)));
}

vec4 weights_of(vec4 scores, vec4 maximum, bvec4 visible) {
  return mix(vec4(0), exp2(scores - maximum), visible);
}
