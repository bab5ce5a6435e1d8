#include "benchmarks/harness/loader.h"

#include <dlfcn.h>

#include "benchmarks/module/abi.h"
#include "benchmarks/module/fields.h"

namespace bench {
namespace {

/// Collects a module's answer to a call.
class Reply {
 public:
  Reply() = default;
  Reply(const Reply&) = delete;
  Reply& operator=(const Reply&) = delete;

  const KbReply* get() const { return &reply_; }
  const auto& entries() const { return entries_; }

  std::string value(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &decltype(entries_)::value_type::first);
    return found == entries_.end() ? "" : found->second;
  }

  /// The entries named `prefix` + something, by that something.
  template <class Value>
  std::map<std::string, Value> under(std::string_view prefix) const {
    std::map<std::string, Value> found;
    for (const auto& [name, text] : entries_) {
      if (name.starts_with(prefix)) found[name.substr(prefix.size())] = field_value<Value>(text);
    }
    return found;
  }

  void expect_success(int status) const {
    if (status != KB_OK) [[unlikely]]
      fail(status);
  }

 private:
  [[noreturn, gnu::noinline]] void fail(int status) const {
    const std::string reason = value("reason").empty() ? "no reason given" : value("reason");
    if (status == KB_UNSUPPORTED) throw Unsupported(reason);
    throw std::runtime_error(reason);
  }

  std::vector<std::pair<std::string, std::string>> entries_;
  KbReply reply_{this, [](void* self, const char* name, const char* text) {
                   static_cast<Reply*>(self)->entries_.emplace_back(name, text);
                 }};
};

/// A problem in C structs that point into it.
class ProblemInC {
 public:
  explicit ProblemInC(const Problem& problem) {
    for (const auto& [key, value] : problem.values) keys_.push_back({key.c_str(), value.c_str()});
    const auto add = [&](const TensorSpec& spec) {
      tensors_.push_back({spec.name.c_str(), static_cast<int32_t>(spec.dtype), spec.constant,
                          spec.shape.rank(), spec.shape.begin()});
    };
    std::ranges::for_each(problem.inputs, add);
    add(problem.output);
    problem_ = {problem.op.c_str(), keys_.data(), static_cast<int32_t>(keys_.size()),
                tensors_.data(), static_cast<int32_t>(problem.inputs.size())};
  }

  const KbProblem* get() const { return &problem_; }

 private:
  std::vector<KbEntry> keys_;
  std::vector<KbTensor> tensors_;
  KbProblem problem_{};
};

class LoadedModule : public Backend {
 public:
  LoadedModule(const KbModule& module, Settings settings)
      : module_(module), handle_(nullptr, module.close) {
    std::map<std::string, std::string> texts;
    for_each_field(settings,
                   [&](const char* name, const auto& value) { texts[name] = field_text(value); });
    std::vector<KbEntry> entries;
    entries.reserve(texts.size());
    for (const auto& [name, text] : texts) entries.push_back({name.c_str(), text.c_str()});
    Reply reply;
    void* handle = nullptr;
    reply.expect_success(module.open(entries.data(), entries.size(), &handle, reply.get()));
    handle_.reset(handle);
    for (const auto& [name, text] : reply.entries()) set_field(identity_, name, text);
    identity_.details = reply.under<std::string>("detail.");
    identity_.details["build_id"] = module.build_id;
  }

  Identity identity() const override { return identity_; }

  bool implements(const std::string& op) const override {
    return module_.implements(handle_.get(), op.c_str()) != 0;
  }

  std::string why_not(const Problem& problem) const override {
    Reply reply;
    try {
      reply.expect_success(module_.supports(handle_.get(), ProblemInC(problem).get(), reply.get()));
    } catch (const Unsupported& reason) {
      return reason.what();
    }
    return "";
  }

  std::vector<std::string> tunings(const Problem& problem) const override {
    Reply reply;
    module_.supports(handle_.get(), ProblemInC(problem).get(), reply.get());
    std::vector<std::string> found;
    for (const auto& [name, text] : reply.entries()) {
      if (name == kTuningKey) found.push_back(text);
    }
    return found;
  }

  Prepared prepare(const Problem& problem, const Buffers& buffers) override {
    const auto reply = std::make_shared<Reply>();
    void* raw = nullptr;
    reply->expect_success(module_.prepare(handle_.get(), ProblemInC(problem).get(), buffers.inputs,
                                          buffers.output, &raw, reply->get()));
    const std::shared_ptr<void> plan(raw, module_.release);
    Prepared prepared{
        .run =
            [run = module_.run, plan, reply](const Buffers& now) {
              reply->expect_success(run(plan.get(), now.inputs, now.output, reply->get()));
            },
        .kernel = reply->value("kernel"),
        .counters = reply->under<double>("counter."),
        .policy_entry = reply->value("policy_entry")};
    if (!reply->value("self_timed").empty()) {
      prepared.time = [time = module_.time, plan, reply](int64_t iterations) {
        double seconds = 0;
        reply->expect_success(time(plan.get(), iterations, &seconds, reply->get()));
        return seconds;
      };
    }
    return prepared;
  }

  std::optional<Ceilings> ceilings() override {
    Reply reply;
    reply.expect_success(module_.ceilings(handle_.get(), reply.get()));
    if (reply.entries().empty()) return std::nullopt;
    Ceilings measured{reply.under<double>("peak."), {}};
    for (const auto& [name, text] : reply.entries()) {
      if (name == "level") measured.levels.emplace_back();
      if (!measured.levels.empty()) set_field(measured.levels.back(), name, text);
    }
    return measured;
  }

 private:
  const KbModule& module_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  Identity identity_;
};

}  // namespace

std::unique_ptr<Backend> load_module(const std::string& path, Settings settings) {
  // Bound at once: MKL makes its symbols global when it starts, and it has FFTW's among them.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  const auto entry = reinterpret_cast<decltype(&kernels_bench_module_v1)>(
      dlsym(library, KERNELS_BENCH_ENTRY_POINT));
  if (entry == nullptr) {
    throw std::runtime_error(path + " has no " KERNELS_BENCH_ENTRY_POINT
                                    ": it is not a module, or is one for another version");
  }
  return std::make_unique<LoadedModule>(*entry(), std::move(settings));
}

}  // namespace bench
