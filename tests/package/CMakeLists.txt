# Never built: it gives the linter the examples' compile commands.
file(GLOB examples ${PROJECT_SOURCE_DIR}/examples/*/*.cc)
add_library(examples_for_lint OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(examples_for_lint PRIVATE kernels kernels_warnings)
