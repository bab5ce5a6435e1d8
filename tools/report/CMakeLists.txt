include(${PROJECT_SOURCE_DIR}/third_party/mustache.cmake)

file(GLOB page_files CONFIGURE_DEPENDS page/*)
kernels_embed(report_page.inc ${page_files})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX /main.cc$)
add_library(report_commands STATIC ${sources})
target_include_directories(report_commands PRIVATE ${PROJECT_BINARY_DIR})
target_compile_options(report_commands PUBLIC ${KERNELS_UNTIMED_CODE})
kernels_compile_together(report_commands)
target_compile_definitions(report_commands PUBLIC KERNELS_VERSION="${PROJECT_VERSION}")
target_link_libraries(report_commands PUBLIC bench_harness PRIVATE kernels_mustache kernels_warnings)

add_executable(kernels_report main.cc)
target_link_libraries(kernels_report PRIVATE report_commands kernels_warnings)
kernels_add_program(kernels_report)
