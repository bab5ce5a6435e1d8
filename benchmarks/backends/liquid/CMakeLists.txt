find_library(KERNELS_LIQUID_LIBRARY liquid)
find_path(KERNELS_LIQUID_INCLUDE_DIR liquid/liquid.h)
kernels_add_backend(liquid IF KERNELS_LIQUID_LIBRARY AND KERNELS_LIQUID_INCLUDE_DIR NEEDS "liquid-dsp"
  LINK ${KERNELS_LIQUID_LIBRARY} OpenMP::OpenMP_CXX)
if(TARGET backend_liquid)
  target_include_directories(backend_liquid SYSTEM PRIVATE ${KERNELS_LIQUID_INCLUDE_DIR})
endif()
