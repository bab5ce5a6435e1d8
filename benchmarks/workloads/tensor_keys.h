// The keys, and the random draws of them, that the tensor workloads share.
#pragma once

#include "benchmarks/api/workload.h"
#include "benchmarks/workloads/tensor.h"

namespace bench {

/// `shape` and `perm`, then `more`, then `dtype`.
std::vector<Key> tensor_keys(std::vector<Key> more = {}, bool with_16_bits = true);

/// `shape_b` and `perm_b`.
std::vector<Key> second_operand_keys();

/// One axis. It takes any integer, so that the signature can refuse it with the shape.
Key axis_key();

void require_axes(const TensorCase& c);

/// Of one to four axes, or at least `least_rank`.
Shape draw_shape(Random& random, int least_rank = 1);

/// `shape:…/perm:…` (or with `suffix` after each key) for a view of this shape, permuted at times.
std::string draw_operand(Random& random, const Shape& view, std::string_view suffix = "");

std::string draw_dtype(Random& random, bool with_16_bits = true);

std::string list_text(const Shape& list, char separator);

}  // namespace bench
