#include "benchmarks/harness/trial.h"

#include <cstring>

#include "benchmarks/harness/npy.h"

namespace bench {
namespace {

size_t fingerprint(const Tensor& tensor) {
  // Fletcher's two sums, in four lanes: they see a changed or a moved value, at memory's speed.
  std::array<uint64_t, 8> sums{};
  const size_t whole = tensor.bytes().size() / 32 * 32;
  for (size_t at = 0; at < whole; at += 32) {
    std::array<uint64_t, 4> words{};
    std::memcpy(words.data(), tensor.data<char>() + at, sizeof(words));
    for (size_t lane = 0; lane < 4; ++lane)
      sums[4 + lane] += sums[lane] += words[lane] ^ (words[lane] >> 32);
  }
  const std::hash<std::string_view> hash;
  return hash({reinterpret_cast<const char*>(sums.data()), sizeof(sums)}) ^
         hash({tensor.data<char>() + whole, tensor.bytes().size() - whole});
}

}  // namespace

std::filesystem::path npy_path(const std::filesystem::path& directory, const std::string& tensor) {
  return directory / (tensor + ".npy");
}

Trial::Trial(const Instance& instance, uint64_t seed, std::filesystem::path input_dir,
             Placement placement, Ledger* ledger)
    : instance_(instance),
      seed_(seed),
      input_dir_(std::move(input_dir)),
      output_(instance.output, placement) {
  for (const TensorSpec& spec : instance.inputs)
    pointers_.push_back(inputs_.emplace_back(spec, placement).data());
  fill_inputs();
  for (const Tensor& input : inputs_) fingerprints_.push_back(fingerprint(input));
  if (ledger != nullptr) ledger->turn_to("references");
  Random random(seed, "reference " + instance.name);
  expected_ = instance.workload->reference(instance, inputs_, random);
}

void Trial::fill_inputs() {
  Random random(seed_, instance_.name);
  for (Tensor& input : inputs_) {
    if (is_floating(input.spec().dtype)) input.fill_uniform(random);
  }
  if (instance_.workload->fill) instance_.workload->fill(instance_, inputs_, random);
  for (Tensor& input : inputs_) {
    const std::filesystem::path path = npy_path(input_dir_, input.spec().name);
    if (!input_dir_.empty() && exists(path)) read_npy(path, input);
  }
}

Verdict Trial::inspect() {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].guards_intact() && fingerprint(inputs_[index]) == fingerprints_[index])
      continue;
    for (Tensor& input : inputs_) input.poison();
    fill_inputs();
    return {"changed its input " + inputs_[index].spec().name};
  }
  if (!output_.guards_intact()) return {"wrote outside its output"};
  return verify(output_, expected_, input_dir_.empty());
}

Verdict Trial::check(const Prepared& prepared) {
  poison_output();
  prepared.run(buffers());
  return inspect();
}

}  // namespace bench
