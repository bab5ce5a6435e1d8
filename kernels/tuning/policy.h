// The launch parameters that were measured best, by device, kernel and size. As text:
//
//   kernels-policy 1
//   # device          kernel                   size    tuning
//   vulkan:10de:2330  kv_score/turbo3/group:4  262144  workgroup=128,tile=512
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace kernels {

/// Launch parameters. Each kernel says what they mean to it; 0 leaves one to its default.
struct Tuning {
  /// Threads in a workgroup.
  int workgroup = 0;
  /// Tokens, rows or elements that a workgroup takes.
  int tile = 0;
  /// Parts that a sum is cut into, to be merged afterwards.
  int splits = 0;

  /// `workgroup=128,tile=512`, or `default`.
  std::string text() const;
  /// The reverse. Throws std::invalid_argument.
  static Tuning parse(std::string_view text);

  friend bool operator==(const Tuning&, const Tuning&) = default;
};

struct PolicyKey {
  std::string device;
  std::string kernel;
  /// The amount of work, in a unit of the kernel's choosing.
  int64_t size = 0;

  friend auto operator<=>(const PolicyKey&, const PolicyKey&) = default;
};

class Policy {
 public:
  static constexpr int kVersion = 1;
  /// An entry serves sizes up to this many times larger or smaller than its own.
  static constexpr int kReach = 4;

  /// Throws std::invalid_argument, naming the file and line, if it can't be read or understood.
  static Policy load(const std::filesystem::path& file);
  static Policy parse(std::string_view text, std::string_view source = "policy");
  std::string text() const;

  void set(const PolicyKey& key, const Tuning& tuning);

  /// The entry of this device and kernel whose size is nearest by ratio; the defaults if there is
  /// none within reach.
  Tuning find(const PolicyKey& key) const;

 private:
  std::map<PolicyKey, Tuning> entries_;
};

}  // namespace kernels
