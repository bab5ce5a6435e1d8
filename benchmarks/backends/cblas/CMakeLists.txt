# What the peers without fusion share.
add_library(peer_passes STATIC passes.cc)
target_include_directories(peer_passes PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(peer_passes PUBLIC OpenMP::OpenMP_CXX PRIVATE kernels_highway kernels_warnings)
target_compile_definitions(peer_passes PRIVATE HWY_COMPILE_ONLY_STATIC)
target_compile_options(peer_passes PRIVATE ${KERNELS_HOST_FLAGS})

# What the CBLAS peers share. Objects, because the operation registers itself.
kernels_glob(sources blas.cc matmul.cc)
add_library(peer_blas OBJECT ${sources})
target_link_libraries(peer_blas PUBLIC peer_passes PRIVATE kernels_warnings)

kernels_add_backend(cblas GENERIC SOURCES cblas.cc LINK peer_blas)
