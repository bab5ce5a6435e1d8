# kernels::vulkan, the Vulkan runtime and kernels. It is optional, and kernels::kernels needs none
# of it.
include(${PROJECT_SOURCE_DIR}/third_party/vulkan.cmake)
if(NOT KERNELS_VULKAN_FOUND)
  return()
endif()
include(Shaders)

kernels_glob(sources *.cc)
kernels_embed_shaders(shaders)
add_library(kernels_vulkan STATIC ${sources} ${shaders} ${KERNELS_VOLK_DIR}/volk.c)
add_library(kernels::vulkan ALIAS kernels_vulkan)
set_target_properties(kernels_vulkan PROPERTIES EXPORT_NAME vulkan)
target_include_directories(kernels_vulkan PRIVATE ${PROJECT_BINARY_DIR})
target_compile_options(kernels_vulkan PRIVATE ${KERNELS_UNTIMED_CODE})
target_link_libraries(kernels_vulkan
  PUBLIC kernels
  PRIVATE $<BUILD_INTERFACE:kernels_volk> $<BUILD_INTERFACE:kernels_warnings> ${CMAKE_DL_LIBS})
