#include "benchmarks/harness/race.h"

#include <cfenv>
#include <cmath>
#include <format>

#include "benchmarks/harness/machine.h"
#include "benchmarks/harness/npy.h"
#include "benchmarks/harness/schedule.h"
#include "benchmarks/harness/speedups.h"
#include "benchmarks/harness/subprocess.h"
#include "benchmarks/harness/text.h"
#include "benchmarks/harness/turn.h"

namespace bench {
namespace {

/// Under --cold, each plan's packed constants must go cold too, so there is a plan a copy, up to
/// this many; but one is enough where constants are under an eighth of the traffic.
constexpr int64_t kMostColdPlans = 512;

struct Entrant {
  const Contender* contender;
  Row row;
  Fixture fixture;
  Pace pace = {};
  double first_run_seconds = 0;

  bool running() const { return row.status == Status::checked || row.status == Status::timed; }

  /// Null for a back end in this process.
  const SubprocessBackend* subprocess() const {
    return dynamic_cast<const SubprocessBackend*>(contender->backend.get());
  }

  /// 0 unless each iteration is a run of a whole program.
  int64_t most_runs() const { return subprocess() != nullptr ? subprocess()->most_runs() : 0; }
};

class Race {
 public:
  Race(const Instance& instance, const Options& options, const Gate* gate, const Announce& announce,
       Ledger& ledger)
      : instance_(instance),
        options_(options),
        gate_(gate),
        announce_(announce),
        ledger_(ledger),
        schedule_(options),
        trial_(instance, options.seed, options.input_dir, Placement::aligned, &ledger) {
    if (options.dump_dir.empty()) return;
    for (const Tensor& input : trial_.inputs())
      write_npy(npy_path(options.dump_dir, input.spec().name), input);
  }

  std::vector<Row> run(const std::vector<const Contender*>& contenders) {
    std::vector<Entrant> entrants;
    for (const Contender* contender : contenders) {
      entrants.push_back(
          {contender,
           {.backend = contender->name,
            .device = contender->identity.device,
            .tuning = contender->tuning},
           {.name = instance_.name + "/" + contender->name, .buffers = trial_.buffers()}});
      attempt(entrants.back(), [&](Entrant& entrant) { prepare_and_check(entrant); });
      if (options_.settings.check_only) release(entrants.back());
    }
    if (!options_.settings.check_only) time(entrants);

    std::vector<Row> rows;
    for (Entrant& entrant : entrants) {
      if (entrant.running() && entrant.subprocess() != nullptr)
        entrant.subprocess()->annotate(entrant.row);
      release(entrant);
      rows.push_back(std::move(entrant.row));
    }
    add_speedups(rows, contenders, options_.baseline);
    return rows;
  }

 private:
  /// Runs a step of a back end that is still in the race; what it throws ends that row.
  void attempt(Entrant& entrant, const std::function<void(Entrant&)>& step) {
    if (!entrant.running()) return;
    const auto end_row = [&](Status status, const char* reason) {
      entrant.row = {.backend = entrant.row.backend,
                     .status = status,
                     .reason = reason,
                     .tuning = entrant.row.tuning};
    };
    announce_(entrant.row.backend);
    std::fesetenv(FE_DFL_ENV);
    try {
      step(entrant);
      if (entrant.subprocess() != nullptr) entrant.subprocess()->settle();
    } catch (const UsageError&) {
      throw;
    } catch (const Unsupported& reason) {
      end_row(Status::skipped, reason.what());
    } catch (const std::exception& error) {
      end_row(Status::failed, error.what());
      trial_.inspect();  // restores inputs that it may have left changed
    }
    std::fesetenv(FE_DFL_ENV);
    announce_("");
  }

  void release(Entrant& entrant) {
    announce_(entrant.row.backend);
    entrant.fixture.plans.clear();
    announce_("");
  }

  void prepare_and_check(Entrant& entrant) {
    ledger_.turn_to("preparing");
    const Stopwatch preparing;
    const Prepared& plan = entrant.fixture.plans.emplace_back(
        entrant.contender->backend->prepare(instance_, trial_.buffers()));
    entrant.row.prepare_time = preparing.seconds();
    entrant.row.kernel = plan.kernel;
    entrant.row.counters = plan.counters;
    entrant.row.policy_entry = plan.policy_entry;

    ledger_.turn_to("checking");
    trial_.poison_output();
    const Stopwatch running;
    plan.run(trial_.buffers());
    entrant.first_run_seconds = running.seconds();
    entrant.row.verified = entrant.subprocess() == nullptr || entrant.subprocess()->verified();
    if (!entrant.row.verified) return;
    if (!options_.dump_dir.empty())
      write_npy(
          npy_path(options_.dump_dir, "out." + row_label(entrant.row.backend, entrant.row.tuning)),
          trial_.output());
    const Verdict verdict = trial_.inspect();
    if (!verdict.failure.empty()) throw std::runtime_error(verdict.failure);
    entrant.row.relative_error = verdict.relative_error;
  }

  void go_cold(Entrant& entrant) {
    if (entrant.fixture.self_timed()) return;
    if (!rotation_) rotation_.emplace(trial_, beyond_caches(options_.settings.threads));
    entrant.fixture.rotation = &*rotation_;
    double constant_bytes = 0;
    for (const TensorSpec& input : instance_.inputs)
      constant_bytes += input.constant ? input.bytes() : 0;
    const int64_t plans =
        constant_bytes * 8 < instance_.bytes() ? 1 : std::min(rotation_->copies(), kMostColdPlans);
    while (std::ssize(entrant.fixture.plans) < plans) {
      entrant.fixture.plans.push_back(
          entrant.contender->backend->prepare(instance_, rotation_->next()));
    }
    // A plan's first run may fault in its scratch.
    for (const Prepared& plan : entrant.fixture.plans) plan.run(rotation_->next());
  }

  void time(std::vector<Entrant>& entrants) {
    ledger_.turn_to("timing");
    for (Entrant& each : entrants) {
      attempt(each, [&](Entrant& entrant) {
        if (options_.settings.cold) go_cold(entrant);
        wait_for_quiet();
        if (entrant.most_runs() == 0)
          entrant.pace = schedule_.calibrate(entrant.fixture, entrant.first_run_seconds);
        entrant.row.status = Status::timed;
      });
    }
    for (int repetition = 0; repetition < options_.repetitions; ++repetition) run_rounds(entrants);
    if (gate_ != nullptr) settle_gate(entrants);
    ledger_.turn_to("checking");
    for (Entrant& each : entrants) attempt(each, [&](Entrant& entrant) { check_again(entrant); });
  }

  /// Adds a measurement to each row.
  void run_rounds(std::vector<Entrant>& entrants) {
    std::vector<Tally> tallies(entrants.size());
    for (size_t round = 0, turns = 1; turns > 0; ++round) {
      turns = 0;
      // A gate needs each round of a row to have its partner.
      const auto wants_more = [&](const Entrant& entrant) {
        const Tally& tally = tallies[&entrant - entrants.data()];
        return entrant.running() && !schedule_.finished(tally) &&
               (entrant.most_runs() == 0 || std::ssize(tally.samples) < entrant.most_runs());
      };
      const bool all_go_on = gate_ != nullptr && std::ranges::any_of(entrants, wants_more);
      for (size_t place = 0; place < entrants.size(); ++place) {
        const size_t index = (round + place) % entrants.size();
        if (!entrants[index].running() ||
            (gate_ != nullptr ? !all_go_on : !wants_more(entrants[index])))
          continue;
        attempt(entrants[index], [&](Entrant& entrant) { take_turn(entrant, tallies[index]); });
        ++turns;
      }
    }
    for (size_t index = 0; index < entrants.size(); ++index) {
      if (entrants[index].running())
        entrants[index].row.repetitions.push_back(tallies[index].measurement());
    }
  }

  /// Adds blocks of rounds until every judged row has a verdict, then joins them into one.
  void settle_gate(std::vector<Entrant>& entrants) {
    const auto baseline = std::ranges::find_if(
        entrants, [&](const Entrant& entrant) { return entrant.row.backend == options_.baseline; });
    for (const Stopwatch sampling;; run_rounds(entrants)) {
      bool settled = true;
      for (Entrant& entrant : entrants) {
        if (!entrant.running() || !gate_->judges(*entrant.contender)) continue;
        const bool paired = baseline != entrants.end() && baseline->running();
        entrant.row.gate = paired ? gate_->verdict(baseline->row.repetitions,
                                                   entrant.row.repetitions, sampling.seconds())
                                  : "new";
        settled = settled && !entrant.row.gate.empty();
      }
      if (settled) break;
      for (Entrant& each : entrants)
        attempt(each, [&](Entrant& entrant) { prepare_again(entrant); });
    }
    for (Entrant& entrant : entrants) {
      if (entrant.running()) entrant.row.repetitions = {joined(entrant.row.repetitions)};
    }
  }

  /// Where a plan's memory happens to lie can make it a few percent slower for as long as it
  /// lives. The new plan is made while the old one holds its place.
  void prepare_again(Entrant& entrant) {
    std::vector<Prepared> fresh = {
        entrant.contender->backend->prepare(instance_, trial_.buffers())};
    fresh.front().run(trial_.buffers());
    std::swap(entrant.fixture.plans, fresh);
    entrant.fixture.next_plan = 0;
    if (options_.settings.cold) go_cold(entrant);
  }

  void take_turn(Entrant& entrant, Tally& tally) {
    wait_for_quiet();
    const Stopwatch wall;
    if (entrant.pace.warmup > 0) run_turn(entrant.fixture, entrant.pace.warmup);
    const int64_t iterations =
        entrant.most_runs() > 0 ? 1 : schedule_.next_iterations(entrant.pace, tally);
    const SubprocessBackend* const subprocess = entrant.subprocess();
    const double cpu_before = subprocess != nullptr ? subprocess->cpu_seconds() : 0;
    TurnTime turn = run_turn(entrant.fixture, iterations);
    if (subprocess != nullptr) turn.cpu_seconds = subprocess->cpu_seconds() - cpu_before;
    if (!(turn.seconds > 0) || !std::isfinite(turn.seconds)) {
      throw std::runtime_error(
          std::format("its clock gave {} s for {} iterations", turn.seconds, iterations));
    }
    tally.add(turn, iterations, wall.seconds());
    if (!entrant.fixture.self_timed()) schedule_.correct(entrant.pace, tally.samples.back());
  }

  /// A plan that carries state may be right once and wrong later, or may skip work already done.
  void check_again(Entrant& entrant) {
    if (entrant.most_runs() > 0) return;
    if (entrant.pace.warmup == 0 && entrant.row.repetitions.front().time() > Schedule::kRowCap / 4)
      return;
    const Verdict verdict = trial_.check(entrant.fixture.plans.front());
    if (!verdict.failure.empty())
      throw std::runtime_error("after repeated runs: " + verdict.failure);
  }

  const Instance& instance_;
  const Options& options_;
  const Gate* gate_;
  const Announce& announce_;
  Ledger& ledger_;
  Schedule schedule_;
  Trial trial_;
  std::optional<Rotation> rotation_;
};

}  // namespace

std::vector<Row> race(const Instance& instance, const std::vector<const Contender*>& contenders,
                      const Options& options, const Gate* gate, const Announce& announce,
                      Ledger& ledger) {
  ledger.turn_to("inputs");
  return Race(instance, options, gate, announce, ledger).run(contenders);
}

}  // namespace bench
