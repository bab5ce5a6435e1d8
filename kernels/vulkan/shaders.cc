#include <cstring>
#include <fstream>

#include "kernels/vulkan/context.h"

namespace kernels::vulkan {
namespace {

struct Embedded {
  std::string_view name;
  std::span<const uint32_t> code;
};

// Defines kEmbedded.
#include "generated/shaders.inc"

/// Drivers trust the SPIR-V that they are given, so a file that is plainly not a whole compute
/// shader is refused here.
void check_module(std::span<const uint32_t> code, const std::string& file) {
  constexpr uint32_t kMagic = 0x07230203;
  constexpr size_t kHeaderWords = 5;
  constexpr uint32_t kOpEntryPoint = 15;
  constexpr uint32_t kOpFunctionEnd = 56;
  constexpr uint32_t kCompute = 5;
  if (code.size() <= kHeaderWords || code[0] != kMagic) throw Error(file + " is not SPIR-V");
  if (code[1] > 0x10500) throw Error(file + " is newer than SPIR-V 1.5: target Vulkan 1.2");
  bool has_main = false;
  uint32_t opcode = 0;
  for (code = code.subspan(kHeaderWords); !code.empty(); code = code.subspan(code[0] >> 16)) {
    const uint32_t words = code[0] >> 16;
    opcode = words == 0 || words > code.size() ? 0 : code[0] & 0xFFFF;
    if (opcode == 0) break;
    has_main |= opcode == kOpEntryPoint && words >= 5 && code[1] == kCompute &&
                std::memcmp(&code[3], "main", 5) == 0;
  }
  if (opcode != kOpFunctionEnd) throw Error(file + " is cut short");
  if (!has_main) throw Error(file + " has no compute entry point named main");
}

}  // namespace

std::vector<uint32_t> shader_code(const std::string& name, const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / (name + ".spv");
  if (!folder.empty() && exists(file)) {
    std::ifstream stream(file, std::ios::binary);
    std::vector<uint32_t> code(is_regular_file(file) ? file_size(file) / sizeof(uint32_t) : 0);
    if (!stream.read(reinterpret_cast<char*>(code.data()), code.size() * sizeof(uint32_t))) {
      throw Error("can't read " + file.string());
    }
    check_module(code, file.string());
    return code;
  }
  for (const Embedded& shader : kEmbedded) {
    if (shader.name == name) return {shader.code.begin(), shader.code.end()};
  }
  throw Error("there is no shader named " + name);
}

}  // namespace kernels::vulkan
