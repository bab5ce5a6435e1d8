# What a workload is written against.
file(GLOB sources CONFIGURE_DEPENDS api/*.cc)
add_library(bench_api STATIC ${sources})
target_include_directories(bench_api PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_api PRIVATE kernels_warnings)
# Random inputs are the same with and without fused multiply-adds, and their rounding is vectorised.
target_compile_options(bench_api PRIVATE -ffp-contract=off -fno-trapping-math)

# What a back end is written against. Objects, because nothing refers to the entry point.
add_library(bench_module OBJECT module/module.cc)
target_include_directories(bench_module PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_module PUBLIC ${CMAKE_DL_LIBS} PRIVATE kernels_warnings)

# Objects, because workloads register themselves.
kernels_glob(sources workloads/*.cc)
add_library(bench_workloads OBJECT ${sources})
target_link_libraries(bench_workloads PUBLIC bench_api PRIVATE kernels_warnings)
target_compile_options(bench_workloads PRIVATE $<$<CONFIG:Release>:-O2>)
# These references run whole models, and need their loops vectorised.
set_source_files_properties(workloads/models_perceptron.cc workloads/models_unet.cc PROPERTIES COMPILE_OPTIONS -O3)

if(NOT KERNELS_BUILD_PROGRAMS)
  # The part of the harness that checks a back end.
  add_library(bench_harness STATIC harness/loader.cc harness/npy.cc harness/spec.cc harness/text.cc
    harness/trial.cc harness/values.cc harness/verify.cc)
  target_link_libraries(bench_harness PUBLIC bench_api nlohmann_json::nlohmann_json PRIVATE ${CMAKE_DL_LIBS} kernels_warnings)
  add_subdirectory(backends/shared EXCLUDE_FROM_ALL)
  add_subdirectory(backends/native)
  return()
endif()

file(GLOB case_lists CONFIGURE_DEPENDS cases/*.txt)
kernels_embed(case_lists.inc ${case_lists})

set(commit_source ${PROJECT_BINARY_DIR}/generated/commit.cc)
add_custom_target(bench_commit BYPRODUCTS ${commit_source}
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DOUTPUT=${commit_source}
          -P ${PROJECT_SOURCE_DIR}/cmake/Commit.cmake)

# It links no OpenMP runtime, so that it can configure the one that the modules bring.
file(GLOB sources CONFIGURE_DEPENDS harness/*.cc)
add_library(bench_harness STATIC ${sources} ${commit_source} ../kernels/tuning/policy.cc)
target_include_directories(bench_harness PRIVATE ${PROJECT_BINARY_DIR})
target_compile_options(bench_harness PRIVATE ${KERNELS_UNTIMED_CODE})
kernels_compile_together(bench_harness EXCEPT ${commit_source} ../kernels/tuning/policy.cc)
set_source_files_properties(harness/loader.cc harness/probes.cc harness/trial.cc harness/turn.cc
  harness/verify.cc PROPERTIES COMPILE_OPTIONS -O3)
target_compile_definitions(bench_harness PRIVATE
  KERNELS_VERSION="${PROJECT_VERSION}"
  KERNELS_BUILD_TYPE="$<IF:$<CONFIG:Debug>,debug,release>"
  KERNELS_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
target_link_libraries(bench_harness
  PUBLIC bench_api nlohmann_json::nlohmann_json CLI11::CLI11
  PRIVATE benchmark::benchmark kernels_highway Threads::Threads ${CMAKE_DL_LIBS} kernels_warnings)

add_executable(kernels_bench main.cc)
target_link_libraries(kernels_bench PRIVATE bench_harness bench_workloads kernels_warnings)
add_dependencies(kernels_bench backends)
kernels_add_program(kernels_bench)

kernels_add_folders(backends)
