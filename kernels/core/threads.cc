#include "kernels/core/threads.h"

#include <omp.h>

namespace kernels {

void Team::wait_for_team() {
#pragma omp barrier
}

void detail::fork_team(int threads, const void* body, void (*call)(const void*, Team)) {
#pragma omp parallel num_threads(threads)
  call(body, Team{omp_get_thread_num(), omp_get_num_threads()});
}

}  // namespace kernels
