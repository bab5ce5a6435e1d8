find_package(Eigen3 CONFIG QUIET)
kernels_add_backend(eigen HOST_TUNED IF Eigen3_FOUND NEEDS "Eigen 3.4 or later" LINK Eigen3::Eigen peer_passes)
if(TARGET backend_eigen)
  # GCC warns of its own AVX-512 intrinsics once Eigen inlines them (GCC bug 105593).
  target_compile_options(backend_eigen PRIVATE
    "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized;-Wno-array-bounds>")
endif()
