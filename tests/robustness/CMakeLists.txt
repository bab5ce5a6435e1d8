# Teams that are smaller than a plan asked for, but not of one thread.
add_test(NAME robustness.UnderAThreadLimit COMMAND test_robustness --gtest_filter=*MayBeSeveralThreads*)
set_tests_properties(robustness.UnderAThreadLimit PROPERTIES
  LABELS robustness ENVIRONMENT "OMP_THREAD_LIMIT=2;KMP_WARNINGS=0")

# It takes cases of every family.
if(KERNELS_OMITTED_FAMILIES)
  set_source_files_properties(large_test.cc TARGET_DIRECTORY test_robustness PROPERTIES HEADER_FILE_ONLY ON)
endif()
