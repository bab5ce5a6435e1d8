kernels_add_backend(native LINK kernels DEFINE KERNELS_VERSION="${PROJECT_VERSION}")
