// Floats as unsigned keys in their order, with −0 before +0 and NaN of either sign last. Unlike a
// comparison of floats, that holds on any driver.
const uint kLastKey = 0xFFFFFFFFu;

uint key_of(uint bits) {
  if ((bits & 0x7FFFFFFFu) > 0x7F800000u) return kLastKey;
  return bits >= 0x80000000u ? ~bits : bits | 0x80000000u;
}

uint bits_of(uint key) { return key >= 0x80000000u ? key & 0x7FFFFFFFu : ~key; }
