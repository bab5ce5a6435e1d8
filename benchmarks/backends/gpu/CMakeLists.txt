# `cuda` and `hip` are the same objects, linked with one library or the other. The vendors' back
# ends take gpu_device_module alone.
add_library(gpu_device_module OBJECT EXCLUDE_FROM_ALL device_module.cc)
kernels_glob(sources *.cc)
list(REMOVE_ITEM sources device_module.cc)
add_library(gpu_operations OBJECT EXCLUDE_FROM_ALL ${sources})
target_compile_definitions(gpu_operations PRIVATE KERNELS_VERSION="${PROJECT_VERSION}")
foreach(target gpu_device_module gpu_operations)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE ${KERNELS_UNTIMED_CODE})
  target_link_libraries(${target} PRIVATE kernels_warnings)
endforeach()
kernels_compile_together(gpu_operations)

kernels_add_backend(cuda BUNDLED IF TARGET kernels_cuda
  NEEDS "the CUDA toolkit, and an NVIDIA GPU or -DKERNELS_WITH_CUDA=ON"
  SOURCES $<TARGET_OBJECTS:gpu_operations> LINK gpu_device_module kernels_cuda)
kernels_add_backend(hip HOST_LIBRARIES IF TARGET kernels_hip
  NEEDS "hipcc, and an AMD GPU or -DKERNELS_WITH_HIP=ON"
  SOURCES $<TARGET_OBJECTS:gpu_operations> LINK gpu_device_module kernels_hip)
