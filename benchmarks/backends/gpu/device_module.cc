#include "benchmarks/backends/gpu/device_module.h"

#include "benchmarks/backends/shared/device_operands.h"
#include "kernels/gpu/timing.h"

namespace bench {
namespace {

using kernels::Tuning;
using Operands = DeviceOperands<gpu::Buffer>;

/// A plan on its operands.
class Row {
 public:
  /// If `vary_alignment`, every other run has its tensors aligned to their elements only.
  Row(gpu::Plan plan, std::shared_ptr<Operands> operands, const gpu::DeviceInfo& device,
      bool vary_alignment)
      : plan_(std::move(plan)),
        operands_(std::move(operands)),
        vary_alignment_(vary_alignment && plan_.alignment == 1),
        timer_([this](gpu::Stream stream) { plan_.run(arguments(next_copy()), stream); },
               launches(device)) {}

  const gpu::Plan& plan() const { return plan_; }

  /// A vendor's library may do things on its first call that a graph can't record.
  void warm_up() {
    plan_.run(arguments(0), stream_);
    stream_.synchronize();
  }

  /// Launches as `time` does, so that what is checked is what is timed.
  void run(const Buffers& buffers) {
    operands_->upload(buffers, vary_alignment_ && runs_++ % 2 == 1);
    const auto enqueue = [&](gpu::Stream stream) { plan_.run(arguments(0), stream); };
    if (use_graphs_) {
      const gpu::Graph graph(enqueue);
      graph.launch(stream_);
      stream_.synchronize();
    } else {
      enqueue(stream_);
      stream_.synchronize();
    }
    operands_->download(buffers);
  }

  double time(int64_t iterations) { return timer_.seconds(iterations, stream_); }

 private:
  gpu::Timer::Launches launches(const gpu::DeviceInfo& device) {
    using enum gpu::Timer::Launches;
    // HIP plays a graph as so many launches from the host, which gains nothing.
    use_graphs_ = plan_.capturable && device.capability > 0;
    return !use_graphs_ ? direct : operands_->copies() > 1 ? recorded : replayed;
  }

  int64_t next_copy() { return ++iterations_ % operands_->copies(); }

  gpu::Arguments arguments(int64_t copy) const {
    std::vector<const void*> addresses(operands_->tensors());
    for (size_t tensor = 0; tensor < addresses.size(); ++tensor)
      addresses[tensor] = operands_->buffer(tensor).data<char>() + operands_->offset(tensor, copy);
    return gpu::Arguments(addresses);
  }

  gpu::Plan plan_;
  std::shared_ptr<Operands> operands_;
  bool vary_alignment_;
  bool use_graphs_ = false;
  int64_t runs_ = 0;
  int64_t iterations_ = 0;
  gpu::OwnedStream stream_;
  gpu::Timer timer_;
};

class DeviceModule : public Module {
 public:
  DeviceModule(const Settings& settings, Identity identity)
      : Module(settings, std::move(identity)), device_(gpu::select_device(settings.device)) {
    identity_.kernel = device_.architecture;
    identity_.device = std::string(gpu::platform_name()) + ": " + device_.name;
    identity_.details.insert({{"device_name", device_.name},
                              {"driver", device_.driver_version},
                              {"runtime", device_.runtime_version},
                              {"multiprocessors", std::to_string(device_.multiprocessors)},
                              {"warp_size", std::to_string(device_.warp_size)}});
    if (settings.policy.empty() || !identity_.ours) return;
    policy_ = kernels::Policy::load(settings.policy);
    identity_.details["policy"] = settings.policy;
  }

  std::optional<Ceilings> ceilings() override {
    const gpu::Limits limits = gpu::measure_limits(device_);
    Ceilings ceilings{.peak = limits.peak, .levels = {}};
    const auto add = [&](const char* name, double capacity, const gpu::Bandwidth& bandwidth) {
      ceilings.levels.push_back({name, capacity, bandwidth.read, bandwidth.write, bandwidth.copy});
    };
    if (device_.cache_bytes > 0) add("L2", device_.cache_bytes, limits.cache);
    add("memory", 0, limits.memory);
    return ceilings;
  }

  Prepared prepare_recipe(const Request& request, const gpu::Recipe& recipe) const {
    const std::shared_ptr<Operands> operands = operands_for(request);
    const auto row = std::make_shared<Row>(
        request.has(kTuningKey) ? recipe.plan(device_, Tuning::parse(request.text(kTuningKey)))
                                : recipe.plan(device_, policy_),
        operands, device_, settings().validate_device && settings().check_only && identity_.ours);
    if (!identity_.ours) row->warm_up();
    Prepared prepared{
        .run = [row](const Buffers& buffers) { row->run(buffers); },
        .kernel = row->plan().label,
        .time = [row](int64_t iterations) { return row->time(iterations); },
        .counters = {{"copies", operands->copies()}, {"scratch_bytes", row->plan().owned_bytes()}}};
    if (recipe.candidates.empty()) return prepared;
    const std::string tuning = row->plan().tuning.text();
    prepared.kernel += (prepared.kernel.empty() ? "" : "; ") + tuning;
    prepared.policy_entry = device_.policy_name() + " " + recipe.kernel + " " +
                            std::to_string(std::max<int64_t>(recipe.size, 1)) + " " + tuning;
    return prepared;
  }

 private:
  /// A case's tunings share one set of arrays, or a sweep of a large case would not fit.
  std::shared_ptr<Operands> operands_for(const Request& request) const {
    std::shared_ptr<Operands> operands = request.has(kTuningKey) ? latest_.lock() : nullptr;
    if (operands && operands->serves(request)) return operands;
    latest_ = operands = std::make_shared<Operands>(
        request, settings().cold ? beyond_device_caches(device_.memory_bytes) : 0,
        [](int64_t bytes) { return gpu::Buffer(bytes); });
    return operands;
  }

  gpu::DeviceInfo device_;
  kernels::Policy policy_;
  mutable std::weak_ptr<Operands> latest_;
};

}  // namespace

std::unique_ptr<Module> open_gpu(const Settings& settings, Identity identity) {
  return std::make_unique<DeviceModule>(settings, std::move(identity));
}

GpuOperation::GpuOperation(const std::string& op, const WhyNot& why_not,
                           const MakeRecipe& make_recipe) {
  const Operation operation(
      op, why_not,
      [=](const Request& request) {
        try {
          return request.module<DeviceModule>().prepare_recipe(request, make_recipe(request));
        } catch (const gpu::BeyondDevice& reason) {
          throw Unsupported(reason.what());
        }
      },
      [=](const Request& request) {
        std::vector<std::string> tunings;
        for (const Tuning& candidate : make_recipe(request).candidates)
          tunings.push_back(candidate.text());
        return tunings;
      });
}

GpuOperation::GpuOperation(const std::string& op, const MakeRecipe& make_recipe)
    : GpuOperation(op, [](const Request& /*request*/) { return std::string(); }, make_recipe) {}

}  // namespace bench
