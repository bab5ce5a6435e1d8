find_library(KERNELS_MKL_LIBRARY mkl_rt HINTS ENV MKLROOT PATH_SUFFIXES lib lib/intel64)
find_path(KERNELS_MKL_INCLUDE_DIR mkl_service.h HINTS ENV MKLROOT PATH_SUFFIXES include mkl)
# MKL is too large to copy, and where it lies it would load a second OpenMP runtime.
kernels_add_backend(mkl NOT_INSTALLED IF KERNELS_MKL_LIBRARY AND KERNELS_MKL_INCLUDE_DIR NEEDS "MKL (./run peers)"
  LINK peer_blas ${KERNELS_MKL_LIBRARY} DEFINE KERNELS_MKL_LIBRARY="${KERNELS_MKL_LIBRARY}")
if(TARGET backend_mkl)
  target_include_directories(backend_mkl SYSTEM PRIVATE ${KERNELS_MKL_INCLUDE_DIR})
endif()
