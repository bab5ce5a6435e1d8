# The *_test.cc files are compiled once, and linked into test_emulated (label `emulated`), and into
# test_cuda and test_hip (label `gpu`). A *_test.cu file has kernels of its own, and is emulated only.
find_package(Boost REQUIRED CONFIG COMPONENTS context)

# What makes a target's .cu files plain C++.
add_library(emulated_platform INTERFACE)
target_include_directories(emulated_platform INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(emulated_platform INTERFACE KERNELS_GPU_PLATFORM="tests/gpu/emulation/platform.h")
target_compile_options(emulated_platform INTERFACE
  ${KERNELS_UNTIMED_CODE} -Wno-unknown-pragmas -fno-strict-aliasing -iquote${CMAKE_CURRENT_SOURCE_DIR}/emulation)
target_link_libraries(emulated_platform INTERFACE kernels_warnings)

kernels_glob(device_sources ${PROJECT_SOURCE_DIR}/kernels/gpu/*.cu)
kernels_glob(device_tests *_test.cu)
set_source_files_properties(${device_sources} ${device_tests} PROPERTIES LANGUAGE CXX)
add_library(kernels_emulated STATIC ${device_sources} emulation/matrices.cc emulation/runtime.cc emulation/threads.cc
  $<TARGET_OBJECTS:kernels_gpu_host>)
target_link_libraries(kernels_emulated PUBLIC kernels PRIVATE emulated_platform Boost::context)

# The back end's own objects, kept out of the folder where the programs look for modules.
kernels_add_module(backend_emulated emulated ${CMAKE_CURRENT_BINARY_DIR} $<TARGET_OBJECTS:gpu_operations>)
target_link_libraries(backend_emulated PRIVATE gpu_device_module kernels_emulated)

kernels_glob(sources *_test.cc)
add_library(gpu_tests OBJECT fixture.cc ${sources})
target_link_libraries(gpu_tests PUBLIC test_support)
kernels_compile_together(gpu_tests EXCEPT fixture.cc)

foreach(platform emulated cuda hip)
  if(NOT TARGET backend_${platform})
    continue()
  endif()
  add_executable(test_${platform})
  target_link_libraries(test_${platform} PRIVATE gpu_tests bench_workloads kernels_${platform})
  add_dependencies(test_${platform} backend_${platform} programs)
  string(REGEX REPLACE "cuda|hip" gpu label ${platform})
  gtest_discover_tests(test_${platform} TEST_PREFIX ${platform}. DISCOVERY_MODE PRE_TEST
    PROPERTIES LABELS ${label} TIMEOUT 600)
endforeach()
target_sources(test_emulated PRIVATE ${device_tests})
target_link_libraries(test_emulated PRIVATE emulated_platform)

if(NOT TARGET test_cuda AND NOT TARGET test_hip)
  add_test(NAME gpu.none COMMAND ${CMAKE_COMMAND} -E echo "Skipped: neither cuda nor hip is built")
  set_tests_properties(gpu.none PROPERTIES LABELS gpu SKIP_REGULAR_EXPRESSION Skipped)
endif()
