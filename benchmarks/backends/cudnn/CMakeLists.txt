if(TARGET kernels_cuda)
  get_target_property(toolkit CUDA::toolkit INTERFACE_INCLUDE_DIRECTORIES)
  list(TRANSFORM toolkit APPEND /.. OUTPUT_VARIABLE roots)
  # This header came with cuDNN 9.
  find_path(KERNELS_CUDNN_INCLUDE cudnn_graph.h HINTS ENV CUDNN_ROOT ${roots} PATH_SUFFIXES include)
  find_library(KERNELS_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ENV CUDNN_ROOT ${roots} PATH_SUFFIXES lib lib64)
  if(KERNELS_CUDNN_INCLUDE AND KERNELS_CUDNN_LIBRARY)
    add_library(kernels_cudnn UNKNOWN IMPORTED)
    set_target_properties(kernels_cudnn PROPERTIES IMPORTED_LOCATION ${KERNELS_CUDNN_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${KERNELS_CUDNN_INCLUDE})
  endif()
endif()
kernels_add_backend(cudnn TOGETHER HOST_LIBRARIES IF TARGET kernels_cudnn
  NEEDS "the cuda back end and cuDNN 9" LINK gpu_device_module kernels_cuda kernels_cudnn CUDA::toolkit)
