// What a driver works out once: its kernels, strides, scratch memory and constant operand.
#include <cstring>
#include <utility>

#include "kernels/matmul/driver.h"

namespace kernels::gemm {

namespace {

DType sum_type(const Plan& plan) { return plan.word_bytes() == 8 ? DType::f64 : DType::f32; }

template <class Bits>
void copy_elements(const std::byte* from, const Operand& source, std::byte* to,
                   const Operand& target, int64_t count, int64_t depth) {
  constexpr int64_t kSide = 32;
  for (int64_t first = 0; first < count; first += kSide) {
    for (int64_t step = 0; step < depth; ++step) {
      for (int64_t index = first; index < std::min(first + kSide, count); ++index) {
        std::memcpy(to + index * target.outer + step * target.depth,
                    from + index * source.outer + step * source.depth, sizeof(Bits));
      }
    }
  }
}

}  // namespace

OperandPacker::OperandPacker(const Plan& plan, const Operand& operand, bool depth_major)
    : operand_(operand),
      along_depth_(depth_major ? !operand.outer_contiguous : operand.depth_contiguous) {
  Pairing pairing = along_depth_ ? Pairing::columns : Pairing::rows;
  if (plan.format != Format::bf16_pairs) pairing = Pairing::none;
  const Packers both = packers(plan.isa, plan.problem.spec.dtype, pairing);
  pack_ = along_depth_ == depth_major ? both.transpose : both.copy;
}

Source OperandPacker::source(const std::byte* matrix, Range outer, Range depth) const {
  const std::byte* first = matrix + outer.begin * operand_.outer + depth.begin * operand_.depth;
  return along_depth_ ? Source{first, operand_.outer, outer.size(), depth.size()}
                      : Source{first, operand_.depth, depth.size(), outer.size()};
}

Driver::Driver(const Plan& plan, const Problem& original, const void* constant_b)
    : bare_(plan.is_bare()),
      single_call_(bare_ && plan.problem.spec.batch == 1),
      plan_(plan),
      family_(&tile_family(plan.isa, plan.format)),
      skinny_((plan.method == Method::axpy ? axpy_kernel : dot_kernel)(plan.isa, plan.format)),
      pack_left_(plan, plan.left(), plan.left_is_depth_major()),
      pack_right_(plan, plan.right(), true),
      widen_(packers(plan.isa, plan.problem.spec.dtype).copy),
      transpose_sums_(packers(plan.isa, sum_type(plan)).transpose),
      finish_sums_(finisher(plan.isa, sum_type(plan))),
      finish_c_(finisher(plan.isa, plan.problem.spec.dtype)),
      sums_in_c_(plan.sums_in_c()),
      transposes_sums_(plan.transposes_sums()),
      right_batch_(plan.right().batch) {
  allocate_scratch();
  describe_product();
  if (constant_b != nullptr) keep_constant(original, static_cast<const std::byte*>(constant_b));
  if (bare_) {
    product_.flags |= last_flags_;
    whole_ = Tiling(*family_, plan.rows(), plan.columns(), plan.panel_vectors);
  }
}

void Driver::allocate_scratch() {
  const Plan& plan = plan_;
  const int64_t word = plan.word_bytes();
  const int64_t depth = plan.words(plan.block_depth);
  const bool depth_major = plan.left_is_depth_major();
  left_row_ = plan.left_is_dense() ? depth * word
                                   : padded_stride((depth_major ? plan.strip_rows : depth) * word);
  const bool sums_wait = plan.block_depth < plan.depth();
  const int64_t sums_columns = sums_wait ? plan.task_columns() : plan.chunk_columns;
  // Narrow rows of sums are dense, so that the epilogue can treat them as one long row.
  const bool dense = plan.method == Method::tiles && plan.columns() < 4 * family_->lanes;
  sums_row_ = dense ? plan.columns() * word : padded_stride(sums_columns * word);
  const std::array sizes = {
      plan.pack_left ? left_row_ * (depth_major ? depth : plan.strip_rows) : 0,
      plan.supply == Supply::packed ? depth * plan.task_columns() * word : 0,
      sums_in_c_ ? 0 : sums_row_ * (sums_wait ? plan.task_rows() : plan.strip_rows),
      transposes_sums_ ? plan.strip_rows * plan.chunk_columns * word : 0,
      plan.problem.spec.bias ? (plan.swapped ? plan.task_rows() : plan.task_columns()) * word : 0};
  // A line of slack after each part takes the padding of its last vector.
  const auto room = [](int64_t size) {
    return size == 0 ? 0 : round_up(size, kCacheLine) + kCacheLine;
  };
  int64_t total = 0;
  for (const int64_t size : sizes) total += room(size);
  scratch_ = PerThread<std::byte>(plan.threads, total);
  std::byte* next = nullptr;
  const auto take = [&](size_t part) { return std::exchange(next, next + room(sizes[part])); };
  for (int thread = 0; thread < plan.threads; ++thread) {
    next = scratch_[thread];
    workers_.push_back(
        {take(0), take(1), take(2), take(3), take(4), {*family_, plan.panel_vectors}});
  }
}

void Driver::describe_product() {
  const Plan& plan = plan_;
  const MatmulSpec& spec = plan.problem.spec;
  rest_.activation = spec.activation;
  rest_.alpha = spec.alpha;
  rest_.beta = spec.beta;
  rest_has_bias_ = spec.bias;
  if (plan.method == Method::tiles) {
    const int64_t word = plan.word_bytes();
    const int64_t width = plan.column_step;
    const bool lying = plan.reads_right_in_place();
    const bool depth_major = plan.left_is_depth_major();
    Product& product = product_;
    product.depth = plan.words(plan.block_depth);
    product.a_row = !plan.pack_left ? plan.left().outer : depth_major ? word : left_row_;
    product.a_step = !depth_major ? word : plan.pack_left ? left_row_ : plan.left().depth;
    product.b_step = lying ? plan.right().depth : width * word;
    product.b_panel = lying ? width * plan.element_bytes() : product.depth * product.b_step;
    product.c_row = !sums_in_c_ ? sums_row_ : plan.swapped ? word : plan.problem.c_row;
    product.alpha = std::exchange(rest_.alpha, 1);
    if (spec.alpha != 1) product.flags |= Product::kScale;
    if (sums_in_c_ && std::exchange(rest_.beta, 0) == 1) product.flags |= Product::kAccumulate;
    const bool c_is_far = plan.task_rows() * plan.task_columns() * word > caches().l2 / 4 ||
                          plan.rows() * plan.columns() * word * spec.batch > caches().l2;
    if (c_is_far && product.depth >= 32 && (sums_in_c_ || plan.block_depth < plan.depth()))
      product.flags |= Product::kPrefetchC;
    if (!plan.swapped && std::exchange(rest_has_bias_, false)) last_flags_ |= Product::kBias;
    if (spec.activation == Activation::relu && !rest_has_bias_ && rest_.beta == 0) {
      last_flags_ |= Product::kRelu;
      rest_.activation = Activation::none;
    }
    if (sums_in_c_ && plan.element_bytes() != word) product.flags |= Product::kNarrow;
    looks_left_ = plan.looks_left();
  } else if (plan.looks_ahead) {
    // Memory's latency times its bandwidth is a few KiB.
    constexpr int64_t kLead = 16384;
    const int64_t columns = ceil_div(kLead, plan.block_depth * plan.element_bytes());
    dots_ahead_ = round_up(columns, kDotColumns) * plan.right().outer;
  }
  rest_is_empty_ = rest_.activation == Activation::none && rest_.alpha == 1 && rest_.beta == 0 &&
                   !rest_has_bias_;
}

void Driver::keep_constant(const Problem& original, const std::byte* b) {
  const Plan& plan = plan_;
  const MatmulSpec& spec = plan.problem.spec;
  const int64_t matrices = original.b.batch == 0 ? 1 : spec.batch;
  if (plan.supply != Supply::prepacked) {
    const Operand& own = plan.problem.b;
    const int64_t bytes = spec.transpose_b ? spec.n * own.outer : spec.k * own.depth;
    constant_b_ = Buffer<>(matrices * bytes);
    for (int64_t matrix = 0; matrix < matrices; ++matrix) {
      visit_floating(spec.dtype, [&](auto zero) {
        copy_elements<decltype(zero)>(b + matrix * original.b.batch, original.b,
                                      constant_b_.data() + matrix * bytes, own, spec.n, spec.k);
      });
    }
    return;
  }
  prepacked_block_ = ceil_div(spec.n, plan.column_step) * product_.b_panel;
  const int64_t bytes = ceil_div(spec.k, plan.block_depth) * prepacked_block_;
  right_batch_ = matrices == 1 ? 0 : bytes;
  constant_b_ = Buffer<>(matrices * bytes);
  std::byte* to = constant_b_.data();
  for (int64_t matrix = 0; matrix < matrices; ++matrix) {
    for (int64_t step = 0; step < spec.k; step += plan.block_depth, to += prepacked_block_) {
      pack_right_(b + matrix * original.b.batch, {0, spec.n},
                  {step, std::min(step + plan.block_depth, spec.k)},
                  {to, product_.b_step, plan.column_step, product_.b_panel});
    }
  }
}

}  // namespace kernels::gemm
