# Code that several back ends share. It is not a back end itself.

add_library(shared_perceptron STATIC perceptron.cc)
target_include_directories(shared_perceptron PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(shared_perceptron PRIVATE kernels_warnings)

# What the peers without fusion leave to their caller.
kernels_glob(composed *_composed.cc)
add_library(peer_passes STATIC passes.cc peer_perceptron.cc ${composed})
target_link_libraries(peer_passes PUBLIC shared_perceptron OpenMP::OpenMP_CXX PRIVATE kernels_highway kernels_warnings)
target_compile_definitions(peer_passes PRIVATE HWY_COMPILE_ONLY_STATIC)
target_compile_options(peer_passes PRIVATE ${KERNELS_HOST_FLAGS})
