include(${PROJECT_SOURCE_DIR}/third_party/extern.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kernels_extern ${sources})
target_compile_options(kernels_extern PRIVATE ${KERNELS_UNTIMED_CODE})
target_compile_definitions(kernels_extern PRIVATE
  KERNELS_HAS_EVERY_FAMILY=$<IF:$<BOOL:${KERNELS_OMITTED_FAMILIES}>,false,true>)
target_link_libraries(kernels_extern
  PRIVATE bench_harness bench_workloads kernels_libuv tomlplusplus::tomlplusplus kernels_warnings)
# It runs the same modules.
add_dependencies(kernels_extern kernels_bench)
kernels_add_program(kernels_extern)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/peers ${PROJECT_BINARY_DIR}/peers SYMBOLIC)
install(DIRECTORY peers DESTINATION share/kernels_bench COMPONENT bundle PATTERN __pycache__ EXCLUDE)
