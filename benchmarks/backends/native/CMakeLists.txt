kernels_add_backend(native LINK kernels shared_perceptron DEFINE KERNELS_VERSION="${PROJECT_VERSION}")
