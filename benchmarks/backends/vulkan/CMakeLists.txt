kernels_add_backend(vulkan TOGETHER BUNDLED IF TARGET kernels_vulkan NEEDS "Vulkan's headers, volk and glslc"
  LINK kernels_vulkan DEFINE KERNELS_VERSION="${PROJECT_VERSION}")
if(TARGET backend_vulkan)
  target_compile_options(backend_vulkan PRIVATE ${KERNELS_UNTIMED_CODE})
endif()
