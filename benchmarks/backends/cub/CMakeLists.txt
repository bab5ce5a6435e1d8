kernels_glob(sources *.cc)
kernels_glob(device_sources *.cu)
if(TARGET kernels_cuda)
  kernels_gpu_objects(objects cuda VENDOR ${device_sources})
endif()
kernels_add_backend(cub IF TARGET kernels_cuda AND device_sources NEEDS "the cuda back end and the tensor family"
  SOURCES ${sources} ${objects} LINK gpu_device_module kernels_cuda)
