kernels_add_backend(native TOGETHER BUNDLED LINK kernels shared_perceptron DEFINE KERNELS_VERSION="${PROJECT_VERSION}")
