// The module's side of the C boundary.
#include "benchmarks/module/module.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <map>

#include "benchmarks/module/abi.h"
#include "benchmarks/module/fields.h"
#include "kernels/core/integers.h"

namespace bench {
namespace {

struct Registered {
  WhyNot why_not;
  Prepare prepare;
  Tunings tunings;
};

std::map<std::string, Registered>& operations() {
  static std::map<std::string, Registered> registered;
  return registered;
}

/// The linker's hash of this module, from its GNU build-id note.
std::string read_build_id() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&read_build_id), &self);
  const auto* base = static_cast<const unsigned char*>(self.dli_fbase);
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(base);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(base + header->e_phoff);
  std::string id;
  for (const ElfW(Phdr) & segment : std::span(segments, header->e_phnum)) {
    for (size_t offset = 0; segment.p_type == PT_NOTE && offset < segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(base + segment.p_vaddr + offset);
      offset += sizeof(*note) + kernels::round_up(note->n_namesz, 4);
      if (note->n_type == NT_GNU_BUILD_ID) {
        for (const unsigned char byte :
             std::span(base + segment.p_vaddr + offset, note->n_descsz)) {
          id += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
        }
      }
      offset += kernels::round_up(note->n_descsz, 4);
    }
  }
  return id;
}

Problem from_c(const KbProblem& source) {
  Problem problem;
  problem.op = source.op;
  for (const KbEntry& key : std::span(source.keys, source.key_count)) {
    problem.values.emplace_back(key.name, key.value);
  }
  for (const KbTensor& tensor : std::span(source.tensors, source.input_count + 1)) {
    problem.inputs.push_back({tensor.name, static_cast<DType>(tensor.dtype),
                              Shape(std::span(tensor.shape, tensor.rank)), tensor.constant != 0});
  }
  problem.output = problem.inputs.back();
  problem.inputs.pop_back();
  return problem;
}

template <class T>
void add(const KbReply* reply, const std::string& name, const T& value) {
  reply->add(reply->context, name.c_str(), field_text(value).c_str());
}

template <class Struct>
void add_fields(const KbReply* reply, Struct fields) {
  for_each_field(fields, [&](const char* name, const auto& value) { add(reply, name, value); });
}

/// Turns an exception into a status and a reason.
template <class Body>
int guarded(const KbReply* reply, const Body& body) {
  try {
    body();
    return KB_OK;
  } catch (const Unsupported& error) {
    reply->add(reply->context, "reason", error.what());
    return KB_UNSUPPORTED;
  } catch (const std::exception& error) {
    reply->add(reply->context, "reason", error.what());
    return KB_FAILED;
  }
}

int open(const KbEntry* entries, int32_t count, void** backend, const KbReply* reply) {
  return guarded(reply, [&] {
    Settings settings;
    for (const KbEntry& entry : std::span(entries, count))
      set_field(settings, entry.name, entry.value);
    std::unique_ptr<Module> module = open_module(settings);
    const Identity identity = module->identity();
    add_fields(reply, identity);
    for (const auto& [name, value] : identity.details) add(reply, "detail." + name, value);
    *backend = module.release();
  });
}

int supports(void* backend, const KbProblem* problem, const KbReply* reply) {
  return guarded(reply, [&] {
    const Module& module = *static_cast<Module*>(backend);
    const Problem asked = from_c(*problem);
    const std::string reason = module.why_not(asked);
    if (!reason.empty()) throw Unsupported(reason);
    for (const std::string& tuning : module.tunings(asked)) add(reply, kTuningKey, tuning);
  });
}

int ceilings(void* backend, const KbReply* reply) {
  return guarded(reply, [&] {
    const Ceilings measured = static_cast<Module*>(backend)->ceilings().value_or(Ceilings());
    for (const auto& [dtype, peak] : measured.peak) add(reply, "peak." + dtype, peak);
    for (const MemoryLevel& level : measured.levels) add_fields(reply, level);
  });
}

int prepare(void* backend, const KbProblem* problem, const void* const* inputs, void* output,
            void** handle, const KbReply* reply) {
  return guarded(reply, [&] {
    auto prepared = std::make_unique<Prepared>(
        static_cast<Module*>(backend)->prepare(from_c(*problem), {inputs, output}));
    add(reply, "kernel", prepared->kernel);
    add(reply, "policy_entry", prepared->policy_entry);
    if (prepared->time) add(reply, "self_timed", true);
    for (const auto& [name, value] : prepared->counters) add(reply, "counter." + name, value);
    *handle = prepared.release();
  });
}

}  // namespace

Operation::Operation(const std::string& op, WhyNot why_not, Prepare prepare, Tunings tunings) {
  operations()[op] = {std::move(why_not), std::move(prepare), std::move(tunings)};
}

Operation::Operation(const std::string& op, Prepare prepare)
    : Operation(op, [](const Request& /*request*/) { return std::string(); }, std::move(prepare)) {}

bool Module::implements(const std::string& op) const { return operations().contains(op); }

std::string Module::why_not(const Problem& problem) const {
  return operations().at(problem.op).why_not({problem, this, {}});
}

std::vector<std::string> Module::tunings(const Problem& problem) const {
  const Tunings& list = operations().at(problem.op).tunings;
  return list ? list({problem, this, {}}) : std::vector<std::string>();
}

Prepared Module::prepare(const Problem& problem, const Buffers& buffers) {
  return operations().at(problem.op).prepare({problem, this, buffers});
}

}  // namespace bench

const KbModule* kernels_bench_module_v1() {
  using bench::guarded;
  using bench::Module;
  using bench::Prepared;
  static const std::string kBuildId = bench::read_build_id();
  static const KbModule kModule = {
      .build_id = kBuildId.c_str(),
      .open = bench::open,
      .close = [](void* backend) { delete static_cast<Module*>(backend); },
      .implements = [](void* backend, const char* op) -> int {
        return static_cast<Module*>(backend)->implements(op);
      },
      .supports = bench::supports,
      .ceilings = bench::ceilings,
      .prepare = bench::prepare,
      .release = [](void* prepared) { delete static_cast<Prepared*>(prepared); },
      .run =
          [](void* prepared, const void* const* inputs, void* output, const KbReply* reply) {
            return guarded(reply, [&] { static_cast<Prepared*>(prepared)->run({inputs, output}); });
          },
      .time =
          [](void* prepared, int64_t iterations, double* seconds, const KbReply* reply) {
            return guarded(reply,
                           [&] { *seconds = static_cast<Prepared*>(prepared)->time(iterations); });
          },
  };
  return &kModule;
}
