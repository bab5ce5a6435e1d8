kernels_glob(sources *.cc)
kernels_add_backend(vulkan_baseline BUNDLED IF TARGET kernels_vulkan NEEDS "Vulkan's headers, volk and glslc"
  LINK kernels_vulkan SOURCES ${sources} ../vulkan/device_module.cc
  DEFINE KERNELS_VERSION="${PROJECT_VERSION}")
if(TARGET backend_vulkan_baseline)
  target_compile_options(backend_vulkan_baseline PRIVATE ${KERNELS_UNTIMED_CODE})
endif()
