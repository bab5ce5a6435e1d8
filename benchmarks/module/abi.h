// The C boundary between the harness and a module. Only plain structs cross it, so the two may be
// built by different compilers. Settings, identities and ceilings cross as named entries: either
// side ignores names that it doesn't know, so adding one needs no new version.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KERNELS_BENCH_ENTRY_POINT "kernels_bench_module_v1"

enum KbStatus { KB_OK = 0, KB_UNSUPPORTED = 1, KB_FAILED = 2 };

struct KbEntry {
  const char* name;
  const char* value;
};

struct KbTensor {
  const char* name;
  int32_t dtype;  // kernels::DType
  int32_t constant;
  int32_t rank;
  const int64_t* shape;
};

struct KbProblem {
  const char* op;
  const struct KbEntry* keys;
  int32_t key_count;
  const struct KbTensor* tensors;  // the inputs, then the output
  int32_t input_count;
};

/// How a module answers: it calls `add` for each entry. A status other than KB_OK comes with a
/// "reason". Numbers are in the shortest text that reads back exactly.
struct KbReply {
  void* context;
  void (*add)(void* context, const char* name, const char* value);
};

struct KbModule {
  const char* build_id;

  /// Replies with the identity: "version", "kernel", "device", "ours", "handicap", "detail.NAME".
  int (*open)(const struct KbEntry* settings, int32_t count, void** backend,
              const struct KbReply* reply);
  void (*close)(void* backend);
  int (*implements)(void* backend, const char* op);
  /// If it does, replies with a "tuning" for each set of launch parameters worth trying. One of
  /// them may come back to `prepare` as a key of that name.
  int (*supports)(void* backend, const struct KbProblem* problem, const struct KbReply* reply);
  /// Replies with "peak.DTYPE", then "level" and its "capacity", "read", "write" and "copy".
  int (*ceilings)(void* backend, const struct KbReply* reply);

  /// Replies with "kernel", "counter.NAME", "policy_entry", and "self_timed" if `time` is to be
  /// used.
  int (*prepare)(void* backend, const struct KbProblem* problem, const void* const* inputs,
                 void* output, void** prepared, const struct KbReply* reply);
  void (*release)(void* prepared);
  int (*run)(void* prepared, const void* const* inputs, void* output, const struct KbReply* reply);
  int (*time)(void* prepared, int64_t iterations, double* seconds, const struct KbReply* reply);
};

__attribute__((visibility("default"))) const struct KbModule* kernels_bench_module_v1(void);

#ifdef __cplusplus
}
#endif
