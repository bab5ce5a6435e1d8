kernels_add_backend(native BUNDLED LINK kernels shared_perceptron DEFINE KERNELS_VERSION="${PROJECT_VERSION}")
