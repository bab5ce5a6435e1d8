kernels_glob(sources *.cc)
list(FILTER sources EXCLUDE REGEX "^vulkan/")
add_library(kernels STATIC ${sources})
add_library(kernels::kernels ALIAS kernels)
target_compile_features(kernels PUBLIC cxx_std_20)
target_include_directories(kernels PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(kernels PRIVATE kernels_highway hwy::hwy_contrib OpenMP::OpenMP_CXX kernels_warnings)

add_subdirectory(vulkan)
