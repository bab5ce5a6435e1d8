find_library(KERNELS_OPENBLAS_RUNTIME libopenblas.so.0)
kernels_add_backend(openblas HOST_TUNED IF KERNELS_OPENBLAS_RUNTIME NEEDS "OpenBLAS" LINK peer_blas)
if(TARGET backend_openblas)
  # The module opens it by name.
  get_filename_component(folder ${KERNELS_OPENBLAS_RUNTIME} DIRECTORY)
  set_property(TARGET backend_openblas PROPERTY BUILD_RPATH ${folder})
  set_property(GLOBAL APPEND PROPERTY KERNELS_OPENED_LIBRARIES_peers ${KERNELS_OPENBLAS_RUNTIME})
endif()
