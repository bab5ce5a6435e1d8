#include "kernels/matmul/driver.h"

#include "kernels/core/threads.h"

namespace kernels::gemm {
namespace {

/// Calls `body(Range)` for each block of `whole`.
template <class Body>
void for_blocks(Range whole, int64_t block, const Body& body) {
  for (int64_t first = whole.begin; first < whole.end; first += block) {
    body(Range{first, std::min(first + block, whole.end)});
  }
}

}  // namespace

void Driver::run_bare(const void* a, const void* b, void* c, const void* bias) const {
  const Problem& problem = plan_.problem;
  parallel(plan_.threads, [&](Team team) {
    const Range mine = team.share(problem.spec.batch);
    for (int64_t matrix = mine.begin; matrix < mine.end; ++matrix) {
      whole_.multiply(product_, static_cast<const std::byte*>(a) + matrix * problem.a.batch,
                      static_cast<const std::byte*>(b) + matrix * right_batch_,
                      static_cast<std::byte*>(c) + matrix * problem.c_batch, bias);
    }
  });
}

void Driver::run_tasks(const void* a, const void* b, void* c, const void* bias) {
  const Plan& plan = plan_;
  const auto* left = static_cast<const std::byte*>(plan.swapped ? b : a);
  const auto* right = static_cast<const std::byte*>(plan.swapped ? a : b);
  const int64_t parts = plan.row_parts * plan.column_parts;
  const int64_t tasks = plan.tasks();
  const auto locate = [&](int64_t index) {
    const int64_t matrix = parts == 1 ? index : index / parts;
    Task task{left + matrix * plan.left().batch,
              right + matrix * right_batch_,
              static_cast<std::byte*>(c) + matrix * plan.problem.c_batch,
              nullptr,
              {0, plan.rows()},
              {0, plan.columns()}};
    if (parts > 1) {
      const int64_t part = index - matrix * parts;
      task.rows = share_of(plan.rows(), plan.row_parts, part / plan.column_parts, plan.row_step);
      task.columns =
          share_of(plan.columns(), plan.column_parts, part % plan.column_parts, plan.column_step);
    }
    return task;
  };
  const auto run_task = [&](int64_t index, int64_t next_index, int thread) {
    Worker& worker = workers_[thread];
    Task task = locate(index);
    if (plan.problem.spec.bias) {
      const Range span = plan.swapped ? task.rows : task.columns;
      task.bias = static_cast<const std::byte*>(bias) + span.begin * plan.element_bytes();
      if (plan.element_bytes() != plan.word_bytes()) {
        widen_({task.bias, 0, 1, span.size()}, {worker.bias, 0});
        task.bias = worker.bias;
      }
    }
    if (plan.method != Method::tiles) {
      plan.splits_depth ? multiply_skinny_together(task)
                        : multiply_skinny(task, {0, plan.depth()}, worker);
      return emit(task, worker, worker.sums, sums_row_, task.rows, task.columns);
    }
    if (!plan.looks_ahead || next_index >= tasks) return multiply_tiles(task, nullptr, worker);
    const Task next = locate(next_index);
    multiply_tiles(task, &next, worker);
  };
  if (tasks == 1) return run_task(0, tasks, 0);
  // Long tasks go to whichever thread is free. Short ones are dealt out in fixed runs, which costs
  // nothing and finds their data in the same core's cache at the next call.
  constexpr double kLongTaskCycles = 5e5;
  if (plan.threads > 1 && plan.cycles * plan.threads > kLongTaskCycles * tasks) {
    return parallel_for(plan.threads, tasks, [&](int64_t index, int thread) {
      run_task(index, index + plan.threads, thread);
    });
  }
  parallel(plan.threads, [&](Team team) {
    const Range mine = team.share(tasks);
    for (int64_t index = mine.begin; index < mine.end; ++index) {
      run_task(index, index + 1 < mine.end ? index + 1 : tasks, team.index);
    }
  });
}

Lookahead Driver::look_at(const Source& block, Range rows, Range columns) const {
  const int64_t tiles = ceil_div(rows.size(), family_->max_rows[plan_.panel_vectors - 1]) *
                        ceil_div(columns.size(), plan_.column_step);
  return Lookahead::over(block.data, block.stride, block.rows,
                         block.columns * plan_.element_bytes(), tiles * product_.depth,
                         plan_.column_step * plan_.word_bytes());
}

void Driver::multiply_tiles(const Task& task, const Task* next, Worker& worker) const {
  const Plan& plan = plan_;
  const int64_t word = plan.word_bytes();
  const bool sums_wait = plan.block_depth < plan.depth();
  const int64_t chunk_bytes = plan.supply == Supply::prepacked
                                  ? plan.chunk_columns / plan.column_step * product_.b_panel
                                  : 0;
  const std::byte* prepacked = task.right;
  if (plan.supply == Supply::prepacked && task.columns.begin > 0) {
    prepacked += task.columns.begin / plan.column_step * product_.b_panel;
  }
  Product product = product_;
  for_blocks({0, plan.depth()}, plan.block_depth, [&](Range depth) {
    const bool last = depth.end == plan.depth();
    product.depth = plan.words(depth.size());
    if (last) product.flags |= last_flags_;
    Lookahead lookahead;
    if (plan.looks_ahead && plan.supply != Supply::prepacked) {
      product.lookahead = !last || next != nullptr ? &lookahead : nullptr;
      if (!last) {
        lookahead = look_at(
            pack_right_.source(task.right, task.columns,
                               {depth.end, std::min(depth.end + plan.block_depth, plan.depth())}),
            task.rows, task.columns);
      } else if (next != nullptr) {
        lookahead = look_at(pack_right_.source(next->right, next->columns, {0, plan.block_depth}),
                            task.rows, task.columns);
      }
    }
    const std::byte* right = worker.right;
    if (plan.supply == Supply::packed) {
      pack_right_(task.right, task.columns, depth,
                  {worker.right, product.b_step, plan.column_step, product.b_panel});
    } else if (plan.supply == Supply::prepacked) {
      right = prepacked;
      prepacked += prepacked_block_;
    } else {
      right = task.right + task.columns.begin * plan.right().outer + depth.begin * product.b_step;
    }
    for_blocks(task.rows, plan.strip_rows, [&](Range rows) {
      const std::byte* left = worker.left;
      if (plan.pack_left) {
        pack_left_(task.left, rows, depth, {worker.left, left_row_});
      } else {
        left = task.left + rows.begin * plan.left().outer + depth.begin * plan.left().depth;
      }
      const std::byte* panels = right;
      if (looks_left_) {
        const bool wraps = rows.end == task.rows.end;
        const int64_t row = wraps ? task.rows.begin : rows.end;
        const int64_t step = !wraps ? depth.begin : last ? 0 : depth.end;
        lookahead = look_at(
            pack_left_.source(task.left, {row, std::min(row + plan.strip_rows, task.rows.end)},
                              {step, std::min(step + plan.block_depth, plan.depth())}),
            rows, task.columns);
        product.lookahead = &lookahead;
      }
      if (plan.looks_ahead && plan.supply == Supply::prepacked) {
        // The panels follow each other, so the cursor just stays a chunk ahead.
        const int64_t tiles = ceil_div(rows.size(), family_->max_rows[plan.panel_vectors - 1]);
        lookahead = Lookahead::along(right + chunk_bytes, product.b_step, tiles);
        product.lookahead = &lookahead;
      }
      for_blocks(task.columns, plan.chunk_columns, [&](Range columns) {
        const int64_t inset = (columns.begin - task.columns.begin) * word;
        std::byte* sums = worker.sums;
        if (sums_in_c_) {
          sums = task.c + rows.begin * product.c_row + columns.begin * plan.element_bytes();
        } else if (sums_wait) {
          sums += (rows.begin - task.rows.begin) * product.c_row + inset;
        }
        const std::byte* bias = (last_flags_ & Product::kBias) ? task.bias + inset : nullptr;
        worker.tilings.of(rows.size(), columns.size()).multiply(product, left, panels, sums, bias);
        if (last && !(sums_in_c_ && rest_is_empty_)) {
          emit(task, worker, sums, product.c_row, rows, columns);
        }
        panels += chunk_bytes;
      });
    });
    product.flags |= Product::kAccumulate;
  });
}

void Driver::multiply_skinny(const Task& task, Range steps, Worker& worker) const {
  const Plan& plan = plan_;
  const Operand& left = plan.left();
  const Operand& right = plan.right();
  for_blocks(steps, plan.block_depth, [&](Range depth) {
    Skinny job{.few = task.left + depth.begin * left.depth,
               .few_row = left.outer,
               .rows = plan.rows(),
               .many = task.right + task.columns.begin * right.outer + depth.begin * right.depth,
               .many_row = plan.method == Method::dots ? right.outer : right.depth,
               .columns = task.columns.size(),
               .depth = depth.size(),
               .sums = worker.sums,
               .sums_row = sums_row_,
               .accumulate = depth.begin > steps.begin,
               .ahead = dots_ahead_};
    if (plan.pack_left) {
      pack_left_(task.left, task.rows, depth, {worker.left, left_row_});
      job.few = worker.left;
      job.few_row = left_row_;
    }
    skinny_(job);
  });
}

void Driver::multiply_skinny_together(const Task& task) {
  // Parts are whole vectors of any format.
  constexpr int64_t kStep = 32;
  const int64_t parts = std::min<int64_t>(plan_.threads, ceil_div(plan_.depth(), kStep));
  parallel_runs(plan_.threads, parts, [&](int64_t part, int /*thread*/) {
    multiply_skinny(task, share_of(plan_.depth(), parts, part, kStep), workers_[part]);
  });
  for (int64_t part = 1; part < parts; ++part) {
    finish_sums_({.sums = workers_[part].sums,
                  .sums_row = sums_row_,
                  .out = workers_[0].sums,
                  .out_row = sums_row_,
                  .rows = plan_.rows(),
                  .columns = plan_.columns(),
                  .beta = 1});
  }
}

void Driver::emit(const Task& task, Worker& worker, std::byte* sums, int64_t sums_row, Range rows,
                  Range columns) const {
  const Plan& plan = plan_;
  const int64_t word = plan.word_bytes();
  const Range c_rows = plan.swapped ? columns : rows;
  const Range c_columns = plan.swapped ? rows : columns;
  std::byte* c =
      task.c + c_rows.begin * plan.problem.c_row + c_columns.begin * plan.element_bytes();
  Epilogue epilogue = rest_;
  if (rest_has_bias_) {
    epilogue.bias =
        task.bias + (c_columns.begin - (plan.swapped ? task.rows : task.columns).begin) * word;
    epilogue.bias_by_row = plan.swapped;
  }
  const auto finish = [&](Finish pass, const void* from, int64_t from_row, void* to, int64_t to_row,
                          Range down, Range across) {
    epilogue.sums = from;
    epilogue.sums_row = from_row;
    epilogue.out = to;
    epilogue.out_row = to_row;
    epilogue.rows = down.size();
    epilogue.columns = across.size();
    pass(epilogue);
  };
  if (!transposes_sums_)
    return finish(finish_c_, sums, sums_row, c, plan.problem.c_row, rows, columns);

  // The sums' rows are the long ones here, so the epilogue comes first unless it reads c.
  const bool reads_c = rest_.beta != 0;
  if (!reads_c && !rest_is_empty_) {
    finish(finish_sums_, sums, sums_row, sums, sums_row, rows, columns);
    epilogue = {};
  }
  const Source source{sums, sums_row, rows.size(), columns.size()};
  if (!reads_c && plan.element_bytes() == word) {
    return transpose_sums_(source, {.data = c, .row = plan.problem.c_row, .padded = false});
  }
  const int64_t staging_row = rows.size() * word;
  transpose_sums_(source, {.data = worker.staging, .row = staging_row, .padded = false});
  epilogue.bias_by_row = false;
  finish(finish_c_, worker.staging, staging_row, c, plan.problem.c_row, c_rows, c_columns);
}

}  // namespace kernels::gemm
