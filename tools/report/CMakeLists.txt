include(${PROJECT_SOURCE_DIR}/third_party/mustache.cmake)

file(GLOB page_files CONFIGURE_DEPENDS page/*)
kernels_embed(report_page.inc ${page_files})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(kernels_report ${sources})
target_include_directories(kernels_report PRIVATE ${PROJECT_BINARY_DIR})
target_compile_options(kernels_report PRIVATE ${KERNELS_UNTIMED_CODE})
target_compile_definitions(kernels_report PRIVATE KERNELS_VERSION="${PROJECT_VERSION}")
target_link_libraries(kernels_report PRIVATE bench_harness kernels_mustache kernels_warnings)
kernels_add_program(kernels_report)
