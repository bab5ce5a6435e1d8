# Run while installing: copies into lib/kernels_bench the libraries that `binaries` link and those
# in `opened`, which they open by name. glibc is the host's.
set(target $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/kernels_bench)
file(MAKE_DIRECTORY ${target})

# ldd, unlike file(GET_RUNTIME_DEPENDENCIES), knows that a library loaded once serves all its users.
execute_process(COMMAND ldd ${binaries} ${opened} OUTPUT_VARIABLE listing ERROR_QUIET)
string(REGEX MATCHALL "=> /[^\n]* \\(" libraries "${listing}")
list(TRANSFORM libraries REPLACE "^=> (.*) \\($" "\\1")
foreach(library IN LISTS libraries opened)
  get_filename_component(name "${library}" NAME)
  if(name MATCHES "^(ld-|lib(c|m|mvec|dl|rt|pthread)\\.so)" OR DEFINED "seen_${name}")
    continue()
  endif()
  set("seen_${name}" TRUE)
  message(STATUS "Installing: ${target}/${name}")

  # LLVM's OpenMP runtime goes by several names, and two copies of it abort the process. So one file
  # is copied, and each name that leads to it becomes a link.
  file(REAL_PATH "${library}" real)
  get_filename_component(real_name "${real}" NAME)
  get_filename_component(folder "${library}" DIRECTORY)
  file(COPY_FILE "${real}" "${target}/${real_name}")
  if(CMAKE_INSTALL_DO_STRIP)
    execute_process(COMMAND ${strip} "${target}/${real_name}" COMMAND_ERROR_IS_FATAL ANY)
  endif()
  foreach(alias ${name} libgomp.so.1 libiomp5.so)
    file(REAL_PATH "${folder}/${alias}" destination)
    if(destination STREQUAL real AND NOT alias STREQUAL real_name)
      file(CREATE_LINK ${real_name} "${target}/${alias}" SYMBOLIC)
    endif()
  endforeach()
endforeach()
