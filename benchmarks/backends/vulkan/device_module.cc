#include "benchmarks/backends/vulkan/device_module.h"

#include <cstdio>

#include "benchmarks/backends/vulkan/operands.h"
#include "benchmarks/module/fields.h"
#include "kernels/vulkan/probes.h"

namespace bench {
namespace {

using kernels::Tuning;

std::string hexadecimal(uint32_t value) {
  std::array<char, 16> text{};
  std::snprintf(text.data(), text.size(), "0x%04x", value);
  return text.data();
}

Identity identity_of(const vulkan::DeviceInfo& info, const Settings& settings, bool ours) {
  const bool software = info.kind == vulkan::DeviceKind::software;
  const std::string name = (software ? "software device " : "") + info.name;
  Identity identity = {.version = KERNELS_VERSION,
                       .kernel = name,
                       .device = "vulkan: " + name,
                       .ours = ours,
                       .details = {{"device_name", info.name},
                                   {"vendor_id", hexadecimal(info.vendor_id)},
                                   {"device_id", hexadecimal(info.device_id)},
                                   {"driver", info.driver},
                                   {"api_version", info.api_version},
                                   {"subgroup_size", field_text(info.subgroup_size)},
                                   {"timestamp_period", field_text(info.timestamp_period)},
                                   {"timestamp_bits", field_text(info.timestamp_bits)},
                                   {"software", software ? "true" : "false"}}};
  if (!settings.shader_dir.empty()) identity.details["shader_dir"] = settings.shader_dir;
  if (!settings.policy.empty()) identity.details["policy"] = settings.policy;
  return identity;
}

/// Whatever the validation layers say fails the row that is running.
class Complaints {
 public:
  void add(std::string_view message) {
    std::fprintf(stderr, "%.*s\n", static_cast<int>(message.size()), message.data());
    if (first_.empty()) first_ = message;
  }

  void throw_if_any() {
    if (!first_.empty()) throw std::runtime_error("validation: " + std::exchange(first_, {}));
  }

 private:
  std::string first_;
};

class DeviceModule : public Module {
 public:
  DeviceModule(const Settings& settings, bool ours) : Module(settings), device_(open()) {
    const vulkan::DeviceInfo& info = device_.info();
    if (!settings.check_only) {
      if (info.kind == vulkan::DeviceKind::software && !settings.allow_software_device) {
        throw std::runtime_error(info.name + " is a software device, which runs under --check " +
                                 "and is timed only with --allow_software_vulkan");
      }
      vulkan::nanoseconds_between(0, 0, info);
    }
    identity_ = identity_of(info, settings, ours);
  }

  std::optional<Ceilings> ceilings() override {
    const vulkan::Limits limits = vulkan::measure_limits(device_);
    complaints_->throw_if_any();
    // Matrix units are out of these shaders' reach, so the 16-bit types have the peak of f32.
    Ceilings ceilings{.peak = {{"f32", limits.peak}, {"f16", limits.peak}, {"bf16", limits.peak}},
                      .levels = {}};
    const auto add = [&](const char* name, double capacity, const vulkan::Bandwidth& bandwidth) {
      ceilings.levels.push_back({name, capacity, bandwidth.read, bandwidth.write, bandwidth.copy});
    };
    if (limits.cache_bytes > 0) add("cache", limits.cache_bytes, limits.cache);
    add("memory", 0, limits.memory);
    return ceilings;
  }

  Prepared prepare_recipe(const Request& request, const vulkan::Recipe& recipe) const {
    const vulkan::DeviceInfo& info = device_.info();
    const auto kernel =
        share(request.has(kTuningKey)
                  ? vulkan::Kernel(device_, recipe, Tuning::parse(request.text(kTuningKey)))
                  : vulkan::Kernel(device_, recipe));
    const std::shared_ptr<Operands> operands = operands_for(request);
    complaints_->throw_if_any();

    const std::string tuning = kernel->plan().tuning.text();
    std::string label = (info.kind == vulkan::DeviceKind::software ? "software; " : "") + tuning;
    for (const vulkan::Launch& launch : kernel->plan().launches) {
      const std::filesystem::path file = device_.options().shader_dir / (launch.shader + ".spv");
      if (!settings().shader_dir.empty() && exists(file)) label += "; " + file.string();
    }
    return {.run =
                [kernel, operands, complaints = complaints_](const Buffers& buffers) {
                  operands->upload(buffers);
                  kernel->run(operands->sets().front());
                  complaints->throw_if_any();
                  operands->download(buffers);
                },
            .kernel = label,
            .time =
                [kernel, operands, complaints = complaints_](int64_t iterations) {
                  const double seconds = kernel->time(operands->sets(), iterations);
                  complaints->throw_if_any();
                  return seconds;
                },
            .counters = {{"copies", operands->sets().size()}},
            .policy_entry = info.policy_name() + " " + recipe.kernel + " " +
                            std::to_string(recipe.size) + " " + tuning};
  }

  /// The recipe's candidates that are within the device's limits.
  std::vector<std::string> tunings_of(const vulkan::Recipe& recipe) const {
    std::vector<std::string> tunings;
    for (const Tuning& candidate : recipe.candidates) {
      if (why_beyond(recipe, candidate).empty()) tunings.push_back(candidate.text());
    }
    return tunings;
  }

  std::string why_beyond(const vulkan::Recipe& recipe, const Tuning& tuning) const {
    try {
      check_limits(recipe.plan(device_.info(), tuning), device_.info());
    } catch (const vulkan::BeyondDevice& reason) {
      return reason.what();
    }
    return "";
  }

 private:
  vulkan::Device open() const {
    vulkan::DeviceOptions options{.selector = settings().device,
                                  .shader_dir = settings().shader_dir};
    if (!settings().policy.empty()) options.policy = kernels::Policy::load(settings().policy);
    if (settings().validate_device) {
      options.on_validation_message = [complaints = complaints_](std::string_view message) {
        complaints->add(message);
      };
    }
    return vulkan::Device(std::move(options));
  }

  /// A case's tunings share one set of arrays, or a sweep of a large case would not fit.
  std::shared_ptr<Operands> operands_for(const Request& request) const {
    std::shared_ptr<Operands> operands = request.has(kTuningKey) ? latest_.lock() : nullptr;
    if (operands && operands->serves(request)) return operands;
    latest_ = operands = std::make_shared<Operands>(device_, request, settings().cold);
    return operands;
  }

  std::shared_ptr<Complaints> complaints_ = std::make_shared<Complaints>();
  vulkan::Device device_;
  mutable std::weak_ptr<Operands> latest_;
};

}  // namespace

std::unique_ptr<Module> open_vulkan(const Settings& settings, bool ours) {
  return std::make_unique<DeviceModule>(settings, ours);
}

VulkanOperation::VulkanOperation(const std::string& op, const WhyNot& why_not,
                                 const MakeRecipe& make_recipe) {
  const Operation operation(
      op,
      [=](const Request& request) {
        const std::string reason = why_not(request);
        return reason.empty() ? request.module<DeviceModule>().why_beyond(make_recipe(request), {})
                              : reason;
      },
      [=](const Request& request) {
        try {
          return request.module<DeviceModule>().prepare_recipe(request, make_recipe(request));
        } catch (const vulkan::BeyondDevice& reason) {
          throw Unsupported(reason.what());
        }
      },
      [=](const Request& request) {
        return request.module<DeviceModule>().tunings_of(make_recipe(request));
      });
}

VulkanOperation::VulkanOperation(const std::string& op, const MakeRecipe& make_recipe)
    : VulkanOperation(op, [](const Request& /*request*/) { return std::string(); }, make_recipe) {}

}  // namespace bench
