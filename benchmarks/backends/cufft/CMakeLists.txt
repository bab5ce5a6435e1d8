kernels_add_backend(cufft HOST_LIBRARIES IF TARGET kernels_cuda AND TARGET CUDA::cufft
  NEEDS "the cuda back end and cuFFT" LINK gpu_device_module kernels_cuda CUDA::cufft)
