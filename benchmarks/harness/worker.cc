#include "benchmarks/harness/worker.h"

#include <cfenv>
#include <format>
#include <list>
#include <print>

#include "benchmarks/harness/lineup.h"
#include "benchmarks/harness/race.h"
#include "benchmarks/harness/roofline.h"
#include "benchmarks/harness/text.h"
#include "benchmarks/harness/tuning.h"

namespace bench {
namespace {

class Worker {
 public:
  Worker(const Job& job, const Resume& resume, Listener& listener, const Whereabouts& whereabouts)
      : job_(job),
        options_(job.options),
        resume_(resume),
        listener_(listener),
        whereabouts_(whereabouts),
        ceilings_(resume.ceilings) {}

  void run() {
    open_backends();
    if (options_.list_backends) return;
    std::vector<Heat> heats = line_up(job_.cases, contenders_, options_);
    if (options_.fail_slower) set_up_gate(heats);
    std::erase_if(heats, [&](const Heat& heat) { return index_of(heat) < resume_.next_case; });
    if (!options_.list_tests) check_feasible(heats, options_);
    listener_.lined_up(agenda_of(heats));
    if (options_.list_tests) return;
    if (!options_.settings.check_only) measure_ceilings(heats);
    listener_.measured(ceilings_);
    for (const Heat& heat : heats) listener_.finished(run_heat(heat));
    whereabouts_(-1, "");
  }

 private:
  size_t index_of(const Heat& heat) const { return heat.instance - job_.cases.data(); }

  void open_backends() {
    configure_runtimes(options_.settings.threads);
    std::map<std::string, BackendReport> reports;
    for (const Candidate& candidate : job_.candidates) {
      whereabouts_(-1, candidate.name);
      try {
        const auto broken = resume_.broken_backends.find(candidate.name);
        if (broken != resume_.broken_backends.end()) throw std::runtime_error(broken->second);
        std::unique_ptr<Backend> backend = candidate.open(options_.settings);
        const Identity identity = backend->identity();
        // Ours stand first.
        const auto place = std::ranges::find_if(contenders_, [&](const Contender& other) {
          return identity.ours && !other.identity.ours;
        });
        contenders_.insert(place, {candidate.name, std::move(backend), identity});
        reports[candidate.name].identity = identity;
      } catch (const std::exception& error) {
        reports[candidate.name].unavailable =
            *error.what() != '\0' ? error.what() : "no reason given";
      }
      // A library built with -ffast-math changes the mode as it loads.
      std::fesetenv(FE_DFL_ENV);
    }
    whereabouts_(-1, "");

    listener_.opened(reports);
    const auto on_cpu = [](const Contender& contender) {
      return contender.identity.device == "cpu";
    };
    if (!options_.settings.device.empty() && !options_.list_backends &&
        std::ranges::all_of(contenders_, on_cpu))
      reject("--device: no selected back end can use '{}'", excerpt(options_.settings.device));
    if (options_.baseline.empty() || options_.list_backends) return;
    const std::string& reason = reports[options_.baseline].unavailable;
    if (!reason.empty())
      reject("--baseline: {} is unavailable: {}", options_.baseline, printable(reason));
  }

  /// Leaves out the back ends that the gate has no use for.
  void set_up_gate(std::vector<Heat>& heats) {
    const Gate any(options_, 1);
    const auto judged = [&](const Contender* contender) { return any.judges(*contender); };
    size_t rows = 0;
    for (Heat& heat : heats) {
      std::erase_if(heat.contenders, [&](const Contender* contender) {
        return !judged(contender) && contender->name != options_.baseline;
      });
      rows += std::ranges::count_if(heat.contenders, judged);
    }
    std::erase_if(heats,
                  [&](const Heat& heat) { return std::ranges::none_of(heat.contenders, judged); });
    if (rows == 0)
      reject("--fail_slower: there is no row to judge; name its back end with --backends");
    gate_.emplace(options_, rows);
  }

  /// Asks a back end, taking an exception as a failed row's reason.
  static Row support_of(const Contender& contender, const Instance& instance) {
    try {
      const std::string reason = contender.backend->why_not(instance);
      return {contender.name, reason.empty() ? Status::checked : Status::skipped, reason};
    } catch (const std::exception& error) {
      return {contender.name, Status::failed, error.what()};
    }
  }

  Agenda agenda_of(const std::vector<Heat>& heats) const {
    Agenda agenda;
    for (const Heat& heat : heats) {
      std::vector<std::string> backends;
      for (const Contender* contender : heat.contenders) {
        whereabouts_(-1, contender->name);
        if (!options_.list_tests ||
            support_of(*contender, *heat.instance).status != Status::skipped)
          backends.push_back(contender->name);
        for (const std::string& tuning : tunings_to_run(*contender, *heat.instance, options_))
          backends.push_back(row_label(contender->name, tuning));
      }
      agenda.cases.emplace_back(heat.instance->name, std::move(backends));
    }
    whereabouts_(-1, "");
    return agenda;
  }

  void measure_ceilings(const std::vector<Heat>& heats) {
    for (const Contender& contender : contenders_) {
      const std::string& device = contender.identity.device;
      const auto takes_part = [&](const Heat& heat) {
        return heat.instance->has_traffic() && std::ranges::count(heat.contenders, &contender) > 0;
      };
      if (ceilings_.contains(device) || std::ranges::none_of(heats, takes_part)) continue;
      if (device == "cpu") {
        ceilings_[device] = measure_cpu(options_.settings.threads);
        continue;
      }
      whereabouts_(-1, contender.name);
      try {
        if (const std::optional<Ceilings> measured = contender.backend->ceilings())
          ceilings_[device] = *measured;
      } catch (const std::exception& error) {
        std::print(stderr, "{}: no ceilings, so no roofline: {}\n", contender.name,
                   printable(error.what()));
      }
      whereabouts_(-1, "");
    }
  }

  CaseResult run_heat(const Heat& heat) {
    const Instance& instance = *heat.instance;
    const Announce announce = [&](const std::string& backend) {
      whereabouts_(index_of(heat), backend);
    };
    std::vector<const Contender*> runners;
    std::list<Contender> tuned;
    std::vector<Row> absent;
    for (const Contender* contender : heat.contenders) {
      auto crash = resume_.crashed_rows.find(contender->name);
      if (crash == resume_.crashed_rows.end()) crash = resume_.crashed_rows.find("");
      const bool crashed =
          index_of(heat) == resume_.next_case && crash != resume_.crashed_rows.end();
      announce(contender->name);
      Row row = crashed ? Row{contender->name, Status::failed, crash->second}
                        : support_of(*contender, instance);
      if (row.status == Status::checked) {
        runners.push_back(contender);
        for (const std::string& tuning : tunings_to_run(*contender, instance, options_))
          runners.push_back(&tuned.emplace_back(with_tuning(*contender, tuning)));
      } else {
        absent.push_back(std::move(row));
      }
    }
    announce("");

    CaseResult result = empty_result(instance);
    Ledger ledger;
    try {
      if (!runners.empty())
        result.rows =
            race(instance, runners, options_, gate_ ? &*gate_ : nullptr, announce, ledger);
    } catch (const UsageError&) {
      throw;
    } catch (const std::exception& error) {
      for (const Contender* runner : runners) {
        result.rows.push_back({runner->name, Status::failed,
                               std::format("no inputs or reference: {}", error.what())});
        result.rows.back().tuning = runner->tuning;
      }
    }
    result.spent = ledger.close();
    for (Row& row : result.rows) {
      if (row.status != Status::timed || !instance.has_traffic() || !ceilings_.contains(row.device))
        continue;
      const Limit limit = least_time(instance, ceilings_[row.device], options_.settings.cold);
      row.least_time = limit.seconds;
      row.bound_by = limit.bound_by;
    }
    std::ranges::move(absent, std::back_inserter(result.rows));
    for (Row& row : result.rows) {
      // An old build that gets a case wrong, as one with a key that it doesn't know, lacks it.
      if (gate_ && row.backend == options_.baseline && row.status == Status::failed)
        row.status = Status::skipped;
    }
    return result;
  }

  const Job& job_;
  const Options& options_;
  const Resume& resume_;
  Listener& listener_;
  const Whereabouts& whereabouts_;
  std::vector<Contender> contenders_;
  std::map<std::string, Ceilings> ceilings_;
  std::optional<Gate> gate_;
};

}  // namespace

CaseResult empty_result(const Instance& instance) {
  return {instance.name, instance.workload->family, instance.flops,
          instance.has_traffic() ? instance.bytes() : 0};
}

void work(const Job& job, const Resume& resume, Listener& listener,
          const Whereabouts& whereabouts) {
  Worker(job, resume, listener, whereabouts).run();
}

}  // namespace bench
