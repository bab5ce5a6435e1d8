set(KERNELS_MODULE_DIR ${PROJECT_BINARY_DIR}/modules)
add_custom_target(backends)

# kernels_add_module(<target> <name> <directory> <source>...): a loadable back end that exports
# nothing but its entry point.
function(kernels_add_module target name directory)
  set(exports ${PROJECT_SOURCE_DIR}/benchmarks/module/exports.map)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE bench_module kernels_warnings)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:--build-id LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${directory})
endfunction()

# kernels_add_backend(<name> [IF <condition>... NEEDS <text>] [LINK <library>...]
#                     [SOURCES <file>...] [DEFINE <macro>...] [HOST_TUNED] [GENERIC] [TOGETHER]
#                     [BUNDLED | HOST_LIBRARIES | NOT_INSTALLED])
#
# Builds SOURCES, by default the current folder's, as target backend_<name>, under the option
# KERNELS_WITH_<NAME>. A back end that is left out leaves its reason for --list_backends.
# HOST_TUNED gives a peer that is compiled here this CPU's best instructions. A GENERIC module is
# loaded only by a flag that names a library for it. A BUNDLED one is installed with the programs,
# and the others as the component `peers`. With HOST_LIBRARIES, such as a GPU vendor's, the
# libraries that it links are not copied: it finds them where they are now. TOGETHER compiles its files
# as one unit.
function(kernels_add_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HOST_TUNED;GENERIC;TOGETHER;BUNDLED;HOST_LIBRARIES;NOT_INSTALLED" "NEEDS" "IF;LINK;SOURCES;DEFINE")
  string(TOUPPER KERNELS_WITH_${name} option)
  set(${option} AUTO CACHE STRING "Build the ${name} back end: AUTO, ON or OFF")
  set_property(CACHE ${option} PROPERTY STRINGS AUTO ON OFF)
  set(directory ${KERNELS_MODULE_DIR})
  if(arg_GENERIC)
    string(APPEND directory /generic)
  endif()

  set(reason "")
  if(NOT ${option})
    set(reason "${option} is OFF")
  elseif(arg_IF AND NOT (${arg_IF}))
    set(reason "needs ${arg_NEEDS}")
    if(NOT ${option} STREQUAL AUTO)
      message(FATAL_ERROR "${option} is ON, but the back end ${reason}")
    endif()
  endif()
  if(reason)
    message(STATUS "Back end ${name}: not built, ${reason}")
    file(REMOVE ${directory}/${name}.so)
    file(WRITE ${directory}/${name}.missing "not built: ${reason}")
    return()
  endif()

  file(REMOVE ${directory}/${name}.missing)
  if(NOT arg_SOURCES)
    kernels_glob(arg_SOURCES *.cc)
  endif()
  kernels_add_module(backend_${name} ${name} ${directory} ${arg_SOURCES})
  target_link_libraries(backend_${name} PRIVATE ${arg_LINK})
  target_compile_definitions(backend_${name} PRIVATE ${arg_DEFINE})
  if(arg_HOST_TUNED)
    target_compile_options(backend_${name} PRIVATE ${KERNELS_HOST_FLAGS})
  endif()
  if(arg_TOGETHER)
    kernels_compile_together(backend_${name})
  endif()
  add_dependencies(backends backend_${name})

  if(arg_NOT_INSTALLED)
    return()
  endif()
  set(component peers)
  if(arg_BUNDLED)
    set(component bundle)
  endif()
  file(RELATIVE_PATH folder ${PROJECT_BINARY_DIR} ${directory})
  set_property(TARGET backend_${name} PROPERTY INSTALL_RPATH "$ORIGIN/..;$ORIGIN/../..")
  install(TARGETS backend_${name} LIBRARY DESTINATION lib/kernels_bench/${folder} COMPONENT ${component})
  if(arg_HOST_LIBRARIES)
    set_property(TARGET backend_${name} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
  else()
    set_property(GLOBAL APPEND PROPERTY KERNELS_BINARIES_${component} $<TARGET_FILE:backend_${name}>)
  endif()
endfunction()

set(KERNELS_PEER_ARCH native CACHE STRING "The CPU that the peers compiled here are for, as the compiler names it")
if(CMAKE_CROSSCOMPILING)
  set(KERNELS_HOST_FLAGS "")
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(KERNELS_HOST_FLAGS -march=${KERNELS_PEER_ARCH} -mprefer-vector-width=512)
else()
  set(KERNELS_HOST_FLAGS -mcpu=${KERNELS_PEER_ARCH})
endif()
