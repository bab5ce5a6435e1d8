# kernels_gpu_objects(<variable> <cuda|hip> [VENDOR] <source>...): compiles .cu files of the current
# folder; <variable> gets the objects. These are plain commands because one target's files go through
# both compilers, and CMake doesn't know Debian's layout of HIP. They are C++20, the newest that nvcc
# takes. With KERNELS_WERROR, a register spill is an error too, but in a VENDOR's templates.
function(kernels_gpu_objects variable platform)
  cmake_parse_arguments(PARSE_ARGV 2 arg VENDOR "" "")
  string(TOUPPER ${platform} upper)
  set(targets ${KERNELS_${upper}_TARGETS})
  set(host -fPIC -fvisibility=hidden -Wall -Wextra)
  if(platform STREQUAL cuda)
    set(command ${CUDAToolkit_NVCC_EXECUTABLE} --expt-relaxed-constexpr -O1)
    set(strict -Werror=all-warnings -Xcompiler=-Werror)
    if(arg_VENDOR)
      list(APPEND strict -Xcompiler=-Wno-maybe-uninitialized)
      # These choose their tuning by the PTX's version.
      list(TRANSFORM targets REPLACE "sm_([0-9]+).*" "-gencode=arch=compute_\\1,code=[sm_\\1,compute_\\1]" OUTPUT_VARIABLE flags)
    else()
      # Our kernels use nothing newer than sm_80. So one PTX serves every target, and is embedded
      # for the driver to compile on any other GPU.
      list(TRANSFORM targets PREPEND -gencode=arch=compute_80,code= OUTPUT_VARIABLE flags)
      list(APPEND flags -gencode=arch=compute_80,code=compute_80)
      list(APPEND strict -Xptxas=--warn-on-spills)
    endif()
    list(TRANSFORM host PREPEND -Xcompiler=)
    list(APPEND flags -Xcompiler=-Wno-unknown-pragmas)
  else()
    set(command ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${KERNELS_HIPCC} -O3)
    list(TRANSFORM targets PREPEND --offload-arch= OUTPUT_VARIABLE flags)
    # Spilled registers are all that a kernel's stack would hold.
    set(strict -Werror -Wno-pass-failed -Wframe-larger-than=0 -Xarch_host -Wno-frame-larger-than)
  endif()
  if(KERNELS_WERROR)
    list(APPEND flags ${strict})
  endif()
  list(JOIN targets " " names)
  set(generated ${PROJECT_BINARY_DIR}/generated/${platform})
  file(CONFIGURE OUTPUT ${generated}/architectures.h CONTENT "#define KERNELS_GPU_ARCHITECTURES \"@names@\"\n" @ONLY)

  set(objects "")
  foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${source}.${platform}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMENT "Building ${upper} object ${source}"
      COMMAND ${command} -std=c++20 -DNDEBUG ${host} ${flags} -I${PROJECT_SOURCE_DIR} -I${generated}
              -MD -MF ${object}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object})
    list(APPEND objects ${object})
  endforeach()
  set(${variable} ${objects} PARENT_SCOPE)
endfunction()
