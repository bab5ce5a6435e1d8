# kernels_embed(<output> <file>...): writes a C++ initialiser list of {"<stem>", "<text>"} pairs
# to generated/<output> in the build folder.
function(kernels_embed output)
  set(entries "")
  foreach(file IN LISTS ARGN)
    get_filename_component(stem ${file} NAME_WLE)
    file(READ ${file} text)
    string(APPEND entries "{\"${stem}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${output} CONTENT "@entries@" @ONLY)
endfunction()
