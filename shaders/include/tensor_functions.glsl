// The elementwise functions. Include it after activation.glsl and tensor_loops.glsl.

// kernels::Unary, then kernels::Binary, then these two.
const uint kFirstBinary = 17, kCopy = 22, kNormalize = 23;

vec4 below_zero(vec4 x, vec4 negative_part) { return mix(x, negative_part, lessThan(x, vec4(0))); }

vec4 exp_minus_one(vec4 x) {
  const vec4 series = x * (1 + x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120 + x / 720)))));
  return mix(accurate_exp(x) - 1, series, lessThan(abs(x), vec4(0.25)));
}

// log(1 + e^−|x|), as 2 atanh(s) with s ≤ ⅓.
vec4 softplus_excess(vec4 x) {
  const vec4 e = accurate_exp(-abs(x));
  const vec4 s = e / (2 + e);
  vec4 series = vec4(0);
  [[unroll]] for (int term = 13; term > 0; term -= 2) series = series * s * s + 2.0 / term;
  return s * series;
}

vec4 mish(vec4 x) {
  const vec4 e = accurate_exp(min(x, 20.0));
  return x * (e * (e + 2) / (e * (e + 2) + 2));
}

// For a unary function, y is alpha.
vec4 evaluate(uint function, vec4 x, vec4 y) {
  switch (function) {
    case 0: return accurate_exp(x);
    case 1: return log(x);
    case 2: return sqrt(x);
    case 3: return relu(x);
    case 4: return mix(relu(x), vec4(6), greaterThan(x, vec4(6)));
    case 5: return relu(x) * relu(x);
    case 6: return x / (1 + accurate_exp(min(-x, 87.0)));
    case 7: return relu(x) + softplus_excess(x);
    case 8: return -relu(-x) - softplus_excess(x);
    case 9: return mish(x);
    case 10: return 1.05070099 * below_zero(x, 1.67326324 * exp_minus_one(x));
    case 11: return gelu(x);
    case 12: return below_zero(x, y * x);
    case 13: return below_zero(x, y * exp_minus_one(x));
    case 14: return below_zero(x, y * exp_minus_one(x / y));
    case 15: return y * x;
    case 16: return vec4(greaterThanEqual(x, vec4(0)));
    case kFirstBinary: return x + y;
    case kFirstBinary + 1: return x - y;
    case kFirstBinary + 2: return x * y;
    case kFirstBinary + 3: return mix(mix(x, y, lessThan(x, y)), y, isnan(y));
    case kFirstBinary + 4: return mix(vec4(0), y, greaterThan(x, vec4(0)));
  }
  return x;
}
