kernels_add_backend(scalar HOST_TUNED LINK OpenMP::OpenMP_CXX)
