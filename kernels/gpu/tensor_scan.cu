// cumsum in one pass: a block holds its tile in registers while it learns what came before.
#include "kernels/gpu/chain.cuh"
#include "kernels/gpu/tensor_lines.cuh"

namespace kernels::gpu::tensors {
namespace {

template <class Real, int kCount>
KERNELS_DEVICE void add(Pack<Real, kCount>& sums, const Pack<Real, kCount>& terms) {
#pragma unroll
  for (int index = 0; index < kCount; ++index) sums[index] += terms[index];
}

/// Turns `sums` into the team's totals, and returns those of the threads before this one.
template <class Real, int kCount>
KERNELS_DEVICE Pack<Real, kCount> scan_team(Pack<Real, kCount>& sums, const Geometry& geometry) {
  // The team's threads are `step` apart within `span`, and within `lanes` in this warp.
  const int step = 1 << geometry.low_bit;
  const int span = step << geometry.team_bits;
  const int lanes = min(span, kWarp);
  const int lane = lane_index();
  Pack<Real, kCount> before = {};
  // A butterfly yields both results at once, and never subtracts.
#pragma unroll 1
  for (int mask = step; mask < lanes; mask *= 2) {
    const auto others = shuffle_xor(sums, mask);
    if ((lane & mask) != 0) add(before, others);
    add(sums, others);
  }
  const int apart = max(step, kWarp);
  if (span <= apart) return before;

  KERNELS_SHARED(totals, Real[kMostScanThreads][kCount]);
  const int thread = threadIdx.x;
  if (lane < step) store(totals[thread], sums);
  __syncthreads();
  sums = {};
  const int first = (thread & -span) + (thread & (step - 1));
#pragma unroll 1
  for (int other = first; other < first + span; other += apart) {
    if (other / kWarp == warp_index()) add(before, sums);
    add(sums, load<kCount>(totals[other]));
  }
  return before;
}

template <class Cursor, class Sums>
struct Adding {
  const Cursor& cursor;

  static KERNELS_DEVICE Sums plus(Sums left, const Sums& right) {
    add(left, right);
    return left;
  }
  static KERNELS_DEVICE Sums across(const Sums& sums, int /*level*/, uint32_t /*count*/) {
    return sums;
  }
  KERNELS_DEVICE Sums team_sum(const Sums& sums) const { return cursor.reduce(sums, Plus()); }
};

template <class T, bool kColumns>
KERNELS_GLOBAL(kMostScanThreads, sizeof(T) == 8 && !kColumns ? 2 : 3)
void kernel(const ScanJob argument) {
  const ScanJob& job = in_place(argument);
  using Real = Compute<T>;
  using Position = Cursor<T, kColumns>;
  using Sums = Pack<Real, Position::kLines>;
  constexpr int kTurns = scan_turns(sizeof(T));
  constexpr int kSlots = kVector<T>;

  const Ticket ticket = job.tiles > 1 ? take_ticket(job.chains) : Ticket{blockIdx.x, 0};
  uint32_t tile = ticket.block;
  const uint32_t group = job.geometry.groups.split(tile);
  const Position cursor(job.geometry, job.x, group);
  // In rows the team takes neighbouring runs, and in columns a thread takes neighbouring places.
  const uint32_t first =
      tile * kTurns * cursor.team_size() + cursor.place() * (kColumns ? kTurns : 1);
  const uint32_t step = kColumns ? 1 : cursor.team_size();

  RunBits<T> runs[kTurns];
  cursor.load_places(first, step, T{}, runs);

  // Of each of the thread's lines, or of each of its runs.
  Pack<Real, kColumns ? kSlots : kTurns> sums = {};
#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    const auto values = widen(elements_of<T>(runs[turn]));
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) sums[kColumns ? slot : turn] += values[slot];
  }
  auto before = scan_team(sums, job.geometry);
  Sums total = {};
  if constexpr (kColumns) {
    total = sums;
  } else {
#pragma unroll
    for (int turn = 0; turn < kTurns; ++turn) {
      before[turn] += total[0];
      total[0] += sums[turn];
    }
  }

  Sums prefix = {};
  if (job.tiles > 1) {
    constexpr int kWords = Chain<Sums>::kWords;
    const Chain<Sums> chain{
        job.chains.links + (group * job.chains.nodes * cursor.teams() + cursor.team()) * kWords,
        cursor.teams() * kWords,
        ticket.launch,
        job.tiles,
        job.geometry.team_bits,
        cursor.place()};
    prefix = chain.prefix(tile, total, Adding<Position, Sums>{cursor});
  }

#pragma unroll
  for (int turn = 0; turn < kTurns; ++turn) {
    auto values = widen_again<T>(runs[turn]);
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      // The prefix comes last, so that small terms are not lost against it one by one.
      Real& sum = before[kColumns ? slot : turn];
      sum += values[slot];
      values[slot] = sum + prefix[slot % Position::kLines];
    }
    cursor.store_place(job.out, opaque(first) + turn * step, narrow<T>(values));
  }
}

}  // namespace

ScanKernel scan_kernel(DType dtype, bool columns) {
  return visit_floating(dtype, [&]<class T>(T) -> ScanKernel {
    return columns ? kernel<T, true> : kernel<T, false>;
  });
}

}  // namespace kernels::gpu::tensors
