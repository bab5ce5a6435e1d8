# A libFuzzer program for each parser, fuzz_<name>, whose first inputs are in seeds/<name>. Without
# KERNELS_FUZZ these targets only give the linter their compile commands.
add_custom_target(fuzzers)

function(kernels_add_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_entry bench_harness ${ARGN} kernels_warnings)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cc)
target_link_libraries(fuzz_entry PRIVATE bench_api kernels_warnings)

kernels_add_fuzzer(answers extern_peers)
kernels_add_fuzzer(cases bench_workloads)
kernels_add_fuzzer(flags)
kernels_add_fuzzer(manifests extern_peers bench_workloads)
kernels_add_fuzzer(npy)
kernels_add_fuzzer(policy)
kernels_add_fuzzer(results report_commands)
