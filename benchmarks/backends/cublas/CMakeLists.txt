kernels_add_backend(cublas TOGETHER HOST_LIBRARIES IF TARGET kernels_cuda AND TARGET CUDA::cublasLt
  NEEDS "the cuda back end and cuBLAS" LINK gpu_device_module kernels_cuda CUDA::cublasLt CUDA::toolkit)
