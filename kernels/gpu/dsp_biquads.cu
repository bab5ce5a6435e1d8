// Biquads as a scan along time. For each section in turn, a thread finds the state that its run
// would leave from rest; a scan of those gives the state at each run's start; and from there the
// plain recursion makes the outputs. The samples stay in registers through all the sections.
#include "kernels/gpu/chain.cuh"
#include "kernels/gpu/dsp_kernels.h"
#include "kernels/gpu/warp.cuh"

namespace kernels::gpu::filters {
namespace {

template <class T>
using State = Pack<T, 2>;

/// What Chain::prefix needs, and the scan within a block too.
template <class T>
struct Steps {
  const SectionTables<T>& tables;

  static KERNELS_DEVICE State<T> plus(State<T> left, State<T> right) {
    return {left[0] + right[0], left[1] + right[1]};
  }

  KERNELS_DEVICE State<T> leap(State<T> state, int level, uint32_t count) const {
    const auto matrix = load<4>(tables.leaps[level][count]);
    return {matrix[0] * state[0] + matrix[1] * state[1],
            matrix[2] * state[0] + matrix[3] * state[1]};
  }

  KERNELS_DEVICE State<T> across(State<T> state, int level, uint32_t count) const {
    return leap(state, level + 1, count);
  }

  static KERNELS_DEVICE State<T> team_sum(State<T> state) {
    return block_reduce(
        state, [](State<T> left, State<T> right) { return plus(left, right); }, kBiquadThreads);
  }

  /// Given what each run leaves from rest, returns what the block's earlier runs leave at its
  /// start, and sets `state` to what they all leave.
  KERNELS_DEVICE State<T> scan(State<T>& state) const {
    const int lane = lane_index();
#pragma unroll
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const State<T> earlier = leap(shuffle(state, lane - distance), 0, distance);
      if (lane >= distance) state = plus(state, earlier);
    }
    State<T> before = shuffle(state, lane - 1);
    if (lane == 0) before = {};

    KERNELS_SHARED(ends, T[kBiquadThreads / kWarp][2]);
    if (lane == kWarp - 1) store(ends[warp_index()], state);
    __syncthreads();
    State<T> warp_start = {};
    state = load<2>(ends[0]);
#pragma unroll 1
    for (int warp = 1; warp < static_cast<int>(blockDim.x) / kWarp; ++warp) {
      if (warp == warp_index()) warp_start = state;
      state = plus(leap(state, 0, kWarp), load<2>(ends[warp]));
    }
    __syncthreads();
    return plus(before, leap(warp_start, 0, lane));
  }
};

template <class T>
KERNELS_GLOBAL(kBiquadThreads, sizeof(T) == 4 ? 3 : 2)
void biquads_kernel(const BiquadJob<T> job) {
  const uint32_t tiles = (job.samples + kBiquadTile - 1) / kBiquadTile;
  const Ticket ticket = tiles > 1 ? take_ticket(job.chains) : Ticket{blockIdx.x, 0};
  uint32_t tile = ticket.block;
  const uint32_t channel = job.channels.split(tile);
  const int thread = threadIdx.x;

  // A warp reads its samples side by side, and deals them out through shared memory, where a spare
  // cell after each run keeps the lanes on different banks.
  const int warp_first = static_cast<int>(tile) * kBiquadTile + warp_index() * kWarp * kBiquadRun;
  const int64_t offset = channel * job.stride + warp_first + lane_index();
  const int lane_samples = job.samples - warp_first - lane_index();
  T* const own = dynamic_shared<T>() + thread * (kBiquadRun + 1);
  T* const dealt = dynamic_shared<T>() + warp_index() * kWarp * (kBiquadRun + 1) + lane_index() +
                   lane_index() / kBiquadRun;
  constexpr int kDealtStep = kWarp + kWarp / kBiquadRun;
  T run[kBiquadRun];
#pragma unroll
  for (int turn = 0; turn < kBiquadRun; ++turn)
    run[turn] = turn * kWarp < lane_samples ? job.in[offset + turn * kWarp] : 0;
#pragma unroll
  for (int turn = 0; turn < kBiquadRun; ++turn) dealt[turn * kDealtStep] = run[turn];
  sync_warp();
#pragma unroll
  for (int sample = 0; sample < kBiquadRun; ++sample) run[sample] = own[sample];

  // From this thread's first sample to the call's last.
  const int last = job.samples - 1 - warp_first - lane_index() * kBiquadRun;
#pragma unroll 1
  for (int index = 0; index < job.sections; ++index) {
    const Steps<T> steps{job.tables[index]};
    const dsp::Section<T> section = steps.tables.section;
    const int64_t which = int64_t{channel} * job.sections + index;
    // The last tile overwrites it only after a sum that includes it has reached there.
    const State<T> carried = tile == 0 && thread == 0 ? load<2>(job.state + 2 * which) : State<T>{};
    State<T> total = steps.leap(carried, 0, 1);
#pragma unroll
    for (int sample = 0; sample < kBiquadRun; sample += 2) {
      const auto responses = load<4>(steps.tables.responses[sample]);
      total[0] += responses[0] * run[sample] + responses[2] * run[sample + 1];
      total[1] += responses[1] * run[sample] + responses[3] * run[sample + 1];
    }
    State<T> state = steps.plus(steps.scan(total), carried);
    if (tiles > 1) {
      constexpr int kWords = Chain<State<T>>::kWords;
      const Chain<State<T>> chain{job.chains.links + which * job.chains.nodes * kWords,
                                  kWords,
                                  ticket.launch,
                                  tiles,
                                  kBiquadThreadBits,
                                  threadIdx.x};
      state = steps.plus(state, steps.leap(chain.prefix(tile, total, steps), 0, thread));
    }

    if (last < 0 || last >= kBiquadRun) {
#pragma unroll
      for (T& sample : run) sample = section.step(sample, state[0], state[1]);
      continue;
    }
#pragma unroll
    for (int sample = 0; sample < kBiquadRun; ++sample) {
      if (sample <= last) run[sample] = section.step(run[sample], state[0], state[1]);
    }
    store(job.state + 2 * which, state);
  }

#pragma unroll
  for (int sample = 0; sample < kBiquadRun; ++sample) own[sample] = run[sample];
  sync_warp();
#pragma unroll
  for (int turn = 0; turn < kBiquadRun; ++turn) {
    if (turn * kWarp < lane_samples) job.out[offset + turn * kWarp] = dealt[turn * kDealtStep];
  }
}

}  // namespace

template <class T>
void launch_biquads(const BiquadJob<T>& job, Stream stream) {
  const int64_t threads =
      std::min<int64_t>(round_up(ceil_div(job.samples, kBiquadRun), kWarp), kBiquadThreads);
  launch(biquads_kernel<T>,
         {ceil_div(job.samples, kBiquadTile) * job.channels.value(), static_cast<int>(threads),
          threads * (kBiquadRun + 1) * int64_t{sizeof(T)}},
         stream, job);
}

template void launch_biquads(const BiquadJob<float>&, Stream);
template void launch_biquads(const BiquadJob<double>&, Stream);

}  // namespace kernels::gpu::filters
