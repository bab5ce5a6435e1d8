// A matmul back end that behaves, or misbehaves, as its file's name says. Tests copy it.
#include <dlfcn.h>
#include <unistd.h>

#include <cfenv>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <set>
#include <thread>

#include "benchmarks/api/random.h"
#include "benchmarks/module/module.h"
#include "benchmarks/workloads/matmul.h"

namespace bench {
namespace {

using std::chrono::milliseconds;

bool is(const std::string& role) {
  static const std::string kRole = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&is), &self);
    return std::filesystem::path(self.dli_fname).stem();
  }();
  return kRole == role;
}

void multiply(const MatmulCase& c, const Buffers& buffers) {
  // TF32 keeps ten bits of the fraction.
  const uint32_t dropped = is("tf32") ? 0x1FFF : 0;
  const auto operand = [&](float value) -> double {
    return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + dropped / 2) & ~dropped);
  };
  for (int64_t at = 0; at < c.m * c.n; ++at) {
    double sum = 0;
    for (int64_t p = 0; p < c.k; ++p) {
      sum += operand(buffers.in<float>(0)[at / c.n * c.k + p]) *
             operand(buffers.in<float>(1)[p * c.n + at % c.n]);
    }
    buffers.out<float>()[at] = static_cast<float>(sum);
  }
}

void misbehave(const MatmulCase& c, const Buffers& buffers, int64_t run) {
  if (is("wrong_element")) buffers.out<float>()[c.n + 2] += 0.01F;
  if (is("overruns")) buffers.out<float>()[c.m * c.n] = 0;
  if (is("changes_input")) const_cast<float*>(buffers.in<float>(0))[0] = 7;
  if (is("control_characters")) throw std::runtime_error("bell\a \"quote\"\n\xFF");
  if (is("formula")) throw std::runtime_error("=1+1, \"twice\"");
  // One run checks and one calibrates; each repetition of one iteration warms up and runs.
  if (is("fails_later") && run > 12) throw std::runtime_error("gave up");
  if (is("crashes") && c.m == 2) std::raise(SIGKILL);
  if (is("exits") && c.m == 2) _exit(0);
  if (is("interrupts") && c.m == 2) {
    kill(getppid(), SIGINT);
    pause();
  }
  if (is("stumbles") && run == 1) std::this_thread::sleep_for(milliseconds(20));
  if (is("chatters")) std::puts("noise");
  if (is("rounds_up")) std::fesetround(FE_UPWARD);
  if (is("needs_nearest") && std::fegetround() != FE_TONEAREST)
    throw std::runtime_error("rounding mode");
}

Prepared prepare(const Request& request) {
  const MatmulCase c(request);
  Prepared prepared{.run = [c, threads = request.settings().threads,
                            run = int64_t{0}](const Buffers& buffers) mutable {
    if (!is("writes_nothing") && !(is("caches") && run > 0)) multiply(c, buffers);
    misbehave(c, buffers, run++);
    if (!is("sleeps")) return;
    std::vector<std::jthread> sleepers(threads);
    for (auto& sleeper : sleepers)
      sleeper = std::jthread([] { std::this_thread::sleep_for(milliseconds(10)); });
  }};
  if (is("counts_apples")) prepared.counters = {{"apples", 3}, {"broken", NAN}};
  if (is("counts_pears")) prepared.counters = {{"pears", 4}};
  if (is("device") || is("slow_device")) {
    prepared.time = [](int64_t iterations) {
      std::this_thread::sleep_for(milliseconds(10 * iterations));
      return (is("device") ? 1e-6 : 3e-6) * iterations;
    };
  }
  if (is("steady") || is("steady_twin") || is("slower") || is("lacks_a_case")) {
    // A noisy clock of its own: 100 µs, or 8% more, give or take 15%.
    if (is("lacks_a_case") && c.m == 2) throw Unsupported("not yet");
    static Random random(is("steady") ? 1 : 2);
    prepared.time = [slow = is("slower") && c.m == 2](int64_t iterations) {
      return iterations * 1e-4 * (slow ? 1.08 : 1) * random.uniform(0.85, 1.15);
    };
  }
  if (is("watches_buffers")) {
    // Says how much distinct memory it has seen, once the harness lets go of it.
    const std::shared_ptr<std::set<const void*>> seen(
        new std::set<const void*>, [c](auto* outputs) {
          std::fprintf(stderr, "touched %zu\n",
                       outputs->size() * 4 * (c.m * c.k + c.k * c.n + c.m * c.n));
          delete outputs;
        });
    prepared.run = [c, seen](const Buffers& buffers) {
      seen->insert(buffers.output);
      multiply(c, buffers);
    };
  }
  return prepared;
}

const Operation kMatmul("matmul", only(DType::f32), prepare);

}  // namespace

std::unique_ptr<Module> open_module(const Settings& settings) {
  if (is("cannot_open")) throw std::runtime_error("no such device");
  if (is("crashes_on_load")) std::raise(SIGKILL);
  const char* threads = std::getenv("OMP_NUM_THREADS");
  return std::make_unique<Module>(
      settings, Identity{.version = "1",
                         .device = is("device") || is("slow_device") ? "toy" : "cpu",
                         .handicap = is("handicapped") ? "one hand tied" : "",
                         .details = {{"omp_threads", threads != nullptr ? threads : ""}}});
}

}  // namespace bench
