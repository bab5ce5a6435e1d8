kernels_add_module(test_puppet puppet ${CMAKE_CURRENT_BINARY_DIR} puppet_module.cc)
target_link_libraries(test_puppet PRIVATE Threads::Threads)
target_compile_options(test_puppet PRIVATE ${KERNELS_UNTIMED_CODE})
add_dependencies(test_harness test_puppet)
