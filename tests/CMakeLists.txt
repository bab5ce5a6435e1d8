include(GoogleTest)

kernels_glob(sources support/*.cc)
add_library(test_support STATIC ${sources})
target_link_libraries(test_support
  PUBLIC bench_harness kernels kernels_highway OpenMP::OpenMP_CXX GTest::gmock GTest::gtest_main kernels_warnings)
target_compile_options(test_support PUBLIC ${KERNELS_UNTIMED_CODE})
target_compile_definitions(test_support PRIVATE
  KERNELS_BUILD_DIR="${PROJECT_BINARY_DIR}" KERNELS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# Each folder's *_test.cc files make one program, test_<folder>. A folder's own CMakeLists.txt, if
# it has one, adds to that target.
kernels_glob(tests *_test.cc)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders gpu)
if(KERNELS_BUILD_PROGRAMS)
  add_subdirectory(fuzz)
  add_subdirectory(gpu)
else()
  list(REMOVE_ITEM folders extern harness package report tuning vulkan)
endif()
foreach(folder IN LISTS folders)
  set(sources ${tests})
  list(FILTER sources INCLUDE REGEX "^${folder}/")
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE test_support bench_workloads)
  kernels_compile_together(test_${folder})
  add_dependencies(test_${folder} programs backends)
  gtest_discover_tests(test_${folder} TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST
    PROPERTIES LABELS ${folder} TIMEOUT 600)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()

# `ctest -L bench`: each family's quick cases, leaving results/<family>.json in the build folder.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/results)
foreach(family IN LISTS KERNELS_ALL_FAMILIES)
  if(TARGET kernels_bench AND NOT family IN_LIST KERNELS_OMITTED_FAMILIES AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${family})
    add_test(NAME bench.${family} COMMAND kernels_bench --suite=quick --ops=${family}
      --benchmark_min_time=0.02 --benchmark_out=${PROJECT_BINARY_DIR}/results/${family}.json)
    set_tests_properties(bench.${family} PROPERTIES LABELS bench RUN_SERIAL ON)
  endif()
endforeach()
