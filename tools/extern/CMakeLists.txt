include(${PROJECT_SOURCE_DIR}/third_party/extern.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX /main.cc$)
# Objects, because workloads register themselves.
add_library(extern_peers OBJECT ${sources})
target_compile_options(extern_peers PUBLIC ${KERNELS_UNTIMED_CODE})
kernels_compile_together(extern_peers EXCEPT process.cc)
target_compile_definitions(extern_peers PRIVATE
  KERNELS_HAS_EVERY_FAMILY=$<IF:$<BOOL:${KERNELS_OMITTED_FAMILIES}>,false,true>)
target_link_libraries(extern_peers
  PUBLIC bench_harness PRIVATE kernels_libuv tomlplusplus::tomlplusplus kernels_warnings)

add_executable(kernels_extern main.cc)
target_link_libraries(kernels_extern PRIVATE extern_peers bench_workloads kernels_warnings)
# It runs the same modules.
add_dependencies(kernels_extern kernels_bench)
kernels_add_program(kernels_extern)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/peers ${PROJECT_BINARY_DIR}/peers SYMBOLIC)
install(DIRECTORY peers DESTINATION share/kernels_bench COMPONENT bundle PATTERN __pycache__ EXCLUDE)
