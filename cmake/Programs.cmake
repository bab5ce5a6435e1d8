# Everything but the tests.
add_custom_target(programs)

# kernels_add_program(<target>): a program that users run, from the build folder or from bin/.
function(kernels_add_program target)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH "$ORIGIN/../lib/kernels_bench")
  add_dependencies(programs ${target})
  install(TARGETS ${target} RUNTIME DESTINATION bin COMPONENT bundle)
  set_property(GLOBAL APPEND PROPERTY KERNELS_BINARIES_bundle $<TARGET_FILE:${target}>)
endfunction()
