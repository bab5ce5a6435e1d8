#include "benchmarks/harness/channel.h"

#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "benchmarks/harness/output.h"
#include "benchmarks/harness/text.h"

namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interval, middle, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, samples, iterations, cpu_time, speedup)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Row, backend, status, reason, device, kernel, relative_error,
                                   prepare_time, counters, tuning, policy_entry, verified, note,
                                   repetitions, least_time, bound_by, baseline, speedup, gate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseResult, name, family, flops, bytes, rows, spent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, version, kernel, device, ours, handicap, details)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendReport, identity, unavailable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryLevel, name, capacity, read, write, copy, retained)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Ceilings, peak, levels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Agenda, cases)

namespace {

using nlohmann::json;

enum class Kind { opened, lined_up, measured, finished, closed };

/// A length, then CBOR, which unlike JSON text carries any bytes and any double.
void send(int descriptor, Kind kind, const json& payload) {
  std::string body;
  json::to_cbor(json::array({kind, payload}), body);
  const size_t length = body.size();
  write_all(descriptor, std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + body,
            "the results");
}

}  // namespace

void ChannelWriter::opened(const std::map<std::string, BackendReport>& backends) {
  send(descriptor_, Kind::opened, backends);
}

void ChannelWriter::lined_up(const Agenda& agenda) { send(descriptor_, Kind::lined_up, agenda); }

void ChannelWriter::measured(const std::map<std::string, Ceilings>& ceilings) {
  send(descriptor_, Kind::measured, ceilings);
}

void ChannelWriter::finished(const CaseResult& result) {
  send(descriptor_, Kind::finished, result);
}

void ChannelWriter::close(const std::string& usage_error) {
  send(descriptor_, Kind::closed, usage_error);
}

bool ChannelReader::receive() {
  std::array<char, 1 << 16> block{};
  const ssize_t received = read(descriptor_, block.data(), block.size());
  if (received <= 0) return received < 0 && errno == EINTR;
  pending_.append(block.data(), received);

  for (size_t length = 0; pending_.size() >= sizeof(length);) {
    std::memcpy(&length, pending_.data(), sizeof(length));
    if (pending_.size() - sizeof(length) < length) break;
    const json message = json::from_cbor(std::string_view(pending_).substr(sizeof(length), length));
    pending_.erase(0, sizeof(length) + length);
    const json& payload = message[1];
    switch (message[0].get<Kind>()) {
      case Kind::opened:
        listener_.opened(payload.get<std::map<std::string, BackendReport>>());
        break;
      case Kind::lined_up:
        listener_.lined_up(payload.get<Agenda>());
        break;
      case Kind::measured:
        listener_.measured(payload.get<std::map<std::string, Ceilings>>());
        break;
      case Kind::finished:
        listener_.finished(payload.get<CaseResult>());
        break;
      case Kind::closed:
        closed_ = true;
        if (!payload.get<std::string>().empty()) throw UsageError(payload.get<std::string>());
    }
  }
  return true;
}

}  // namespace bench
