cmake_minimum_required(VERSION 4.4)
project(classify LANGUAGES CXX)

# The installed package or, with -DKERNELS_GIT=URL, the source at -DKERNELS_TAG.
if(KERNELS_GIT)
  include(FetchContent)
  set(KERNELS_TAG main CACHE STRING "")
  FetchContent_Declare(kernels GIT_REPOSITORY ${KERNELS_GIT} GIT_TAG ${KERNELS_TAG})
  FetchContent_MakeAvailable(kernels)
else()
  find_package(kernels 0.1 REQUIRED)
endif()

add_executable(classify classify.cc)
target_link_libraries(classify PRIVATE kernels::kernels)
