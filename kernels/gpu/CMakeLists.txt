# kernels::cuda and kernels::hip, from one source. They are optional, and kernels::kernels needs
# none of it. The .cc files hold no device code, and are compiled once for both.
include(${PROJECT_SOURCE_DIR}/third_party/gpu.cmake)
include(Gpu)

kernels_glob(sources *.cc)
add_library(kernels_gpu_host OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(kernels_gpu_host PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(kernels_gpu_host PRIVATE ${KERNELS_UNTIMED_CODE})
target_link_libraries(kernels_gpu_host PRIVATE kernels_warnings)

kernels_glob(sources *.cu)
foreach(platform cuda hip)
  if(NOT TARGET kernels_${platform}_runtime)
    continue()
  endif()
  kernels_gpu_objects(objects ${platform} ${sources})
  add_library(kernels_${platform} STATIC ${objects} $<TARGET_OBJECTS:kernels_gpu_host>)
  add_library(kernels::${platform} ALIAS kernels_${platform})
  set_target_properties(kernels_${platform} PROPERTIES LINKER_LANGUAGE CXX OPTIMIZE_DEPENDENCIES ON)
  target_link_libraries(kernels_${platform} PUBLIC kernels kernels_${platform}_runtime)
endforeach()
