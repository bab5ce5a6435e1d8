// The specialization constants that both matmul shaders start with, and their epilogue.
#include "activation.glsl"

layout(constant_id = 1) const uint kDType = 0;
layout(constant_id = 2) const bool kBias = false;
layout(constant_id = 3) const uint kActivation = 0;
// Whether n is a multiple of 4.
layout(constant_id = 4) const bool kWholeRows = false;

// Writes four columns of a row, which is counted through the whole batch.
void write_output(Address matrix, Address biases, uint columns, uint row, uint column, vec4 values) {
  const int count = int(columns - column);
  if (kBias) values += load_quad(kDType, kWholeRows, biases, column, count);
  store_quad(kDType, kWholeRows, advance(matrix, row, columns * size_of(kDType)), column, count,
             activate(kActivation, values));
}
