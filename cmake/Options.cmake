option(KERNELS_BUILD_BENCHMARKS "Build the suite as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(KERNELS_BUILD_PROGRAMS "Build the programs and the peers; without them, only what the library's tests need" ON)
option(KERNELS_BUILD_TESTS "Build the tests" ON)
option(KERNELS_SANITIZE "Check with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(KERNELS_FUZZ "Build the fuzzers; it takes Clang" OFF)
option(KERNELS_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# Cross compilers are packaged a release or more behind.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16 AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "GCC 16 or later is needed, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()
set(CMAKE_C_STANDARD 23)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Linked by every target of ours, and by no fetched dependency.
add_library(kernels_warnings INTERFACE)
target_compile_options(kernels_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;$<$<BOOL:${KERNELS_WERROR}>:-Werror>>")

if(KERNELS_SANITIZE)
  # The checks that are left out keep every inlined vector in memory, which makes the kernels several
  # times slower to compile and to run.
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-sanitize-address-use-after-scope
    -fno-sanitize=null,pointer-overflow,object-size,vptr,alignment
    $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  # The sanitizer's dlopen sees no RUNPATH of ours, but it does see the program's RPATH.
  add_link_options(-fsanitize=address,undefined LINKER:--disable-new-dtags)
endif()

if(KERNELS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# For code that no measurement depends on: it compiles in two thirds of the time.
set(KERNELS_UNTIMED_CODE $<$<CONFIG:Release>:-O1>)

# kernels_compile_together(<target>... [EXCEPT <source>...]): as one unit each, which reads the standard
# headers once. It halves the time to build and to lint them. Their files' local names must differ.
function(kernels_compile_together)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" EXCEPT)
  set_target_properties(${arg_UNPARSED_ARGUMENTS} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_property(SOURCE ${arg_EXCEPT} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# conda-forge's libraries need its libstdc++ and OpenMP runtime, so those must be found first.
foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
  if(EXISTS ${prefix}/conda-meta)
    link_directories(${prefix}/lib)
  endif()
endforeach()
