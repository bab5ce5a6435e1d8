// The activations that epilogues fuse, numbered as in kernels::Activation.
const uint kRelu = 1, kGelu = 2, kSilu = 3;

vec4 relu(vec4 x) { return mix(x, vec4(0), lessThan(x, vec4(0))); }

// Φ(−a) = 2^P(a), with the fit of kernels/core/math-inl.h.
vec4 gelu(vec4 x) {
  const float kFit[9] = {-1.0,          -1.15110734,     -0.459182662,
                         -0.0525941038, 0.00723268145,   -0.000286083257,
                         -0.000117191866, 2.35578766e-05, -1.42831296e-06};
  const vec4 a = min(abs(x), 16.0);
  vec4 power = vec4(kFit[8]);
  [[unroll]] for (int i = 7; i >= 0; --i) power = power * a + kFit[i];
  return relu(x) - a * exp2(power);
}

vec4 silu(vec4 x) { return x / (1 + exp(min(-x, 88.0))); }

vec4 activate(uint activation, vec4 x) {
  if (activation == kRelu) return relu(x);
  if (activation == kGelu) return gelu(x);
  return activation == kSilu ? silu(x) : x;
}
