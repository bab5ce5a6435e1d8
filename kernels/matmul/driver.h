// Carries out a plan: walks its blocks, packs them, and calls the kernels.
#pragma once

#include <array>
#include <vector>

#include "kernels/core/buffer.h"
#include "kernels/core/integers.h"
#include "kernels/core/per_thread.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/pack.h"
#include "kernels/matmul/plan.h"
#include "kernels/matmul/skinny.h"

namespace kernels::gemm {

/// Copies blocks of one operand into words.
class OperandPacker {
 public:
  /// With `depth_major` a packed row is one step of the depth; otherwise it runs along the depth.
  OperandPacker(const Plan& plan, const Operand& operand, bool depth_major);

  /// Where a block lies, in the order that it is read.
  Source source(const std::byte* matrix, Range outer, Range depth) const;

  void operator()(const std::byte* matrix, Range outer, Range depth, const Panels& to) const {
    pack_(source(matrix, outer, depth), to);
  }

 private:
  Operand operand_;
  /// Whether the source is read along the depth.
  bool along_depth_;
  Pack pack_;
};

class Driver {
 public:
  /// `constant_b` is null, or the b that the plan was made for.
  Driver(const Plan& plan, const Problem& original, const void* constant_b);

  void run(const void* a, const void* b, void* c, const void* bias) {
    if (constant_b_.data() != nullptr) b = constant_b_.data();
    if (single_call_) return whole_.multiply(product_, a, b, c, bias);
    bare_ ? run_bare(a, b, c, bias) : run_tasks(a, b, c, bias);
  }

  const Plan& plan() const { return plan_; }
  int64_t scratch_bytes() const { return scratch_.bytes(); }

 private:
  /// One thread's memory.
  struct alignas(kCacheLine) Worker {
    std::byte* left;
    std::byte* right;
    std::byte* sums;
    std::byte* staging;
    std::byte* bias;
    TilingMemo tilings;
  };

  /// A part of one matrix.
  struct Task {
    const std::byte* left;
    const std::byte* right;
    std::byte* c;
    /// As floats or doubles, from the task's first column of c on.
    const std::byte* bias;
    Range rows;
    Range columns;
  };

  void allocate_scratch();
  void describe_product();
  void keep_constant(const Problem& original, const std::byte* b);

  void run_bare(const void* a, const void* b, void* c, const void* bias) const;
  void run_tasks(const void* a, const void* b, void* c, const void* bias);
  /// `next` is the task that this thread is likely to take after this one, or null.
  void multiply_tiles(const Task& task, const Task* next, Worker& worker) const;

  /// A cursor that covers `block` while these rows and columns are multiplied.
  Lookahead look_at(const Source& block, Range rows, Range columns) const;
  /// Leaves the sums over `steps` of the depth with the worker.
  void multiply_skinny(const Task& task, Range steps, Worker& worker) const;
  /// The same for the whole depth, which the threads share; the sums end with the first worker.
  void multiply_skinny_together(const Task& task);

  /// Takes finished sums through what is left of the epilogue, into c.
  void emit(const Task& task, Worker& worker, std::byte* sums, int64_t sums_row, Range rows,
            Range columns) const;

  /// Plan::is_bare, and that for a single matrix: `whole_` is then all there is to do.
  bool bare_;
  bool single_call_;
  Buffer<> constant_b_;
  Product product_;
  Tiling whole_;

  Plan plan_;
  const TileFamily* family_;
  SkinnyKernel skinny_;
  OperandPacker pack_left_;
  OperandPacker pack_right_;
  Pack widen_;
  Pack transpose_sums_;
  Finish finish_sums_;
  Finish finish_c_;

  bool sums_in_c_;
  bool transposes_sums_;

  bool looks_left_ = false;
  /// The flags of the tiles at the last block of depth.
  uint32_t last_flags_ = 0;
  /// What the tiles leave undone.
  Epilogue rest_ = {};
  bool rest_has_bias_ = false;
  bool rest_is_empty_ = false;
  int64_t dots_ahead_ = 0;
  int64_t left_row_ = 0;
  int64_t sums_row_ = 0;
  /// Of a prepacked b: bytes from one matrix to the next, and from one block of depth to the next.
  int64_t right_batch_;
  int64_t prepacked_block_ = 0;

  PerThread<std::byte> scratch_;
  std::vector<Worker> workers_;
};

}  // namespace kernels::gemm
