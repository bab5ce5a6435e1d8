# What the CBLAS peers share. Objects, because the operation registers itself.
kernels_glob(sources blas.cc matmul.cc attention.cc conv.cc)
add_library(peer_blas OBJECT ${sources})
target_link_libraries(peer_blas PUBLIC peer_passes PRIVATE kernels_warnings)

kernels_add_backend(cblas GENERIC SOURCES cblas.cc LINK peer_blas)
