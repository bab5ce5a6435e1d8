# A family is a case list under benchmarks/cases. Its code is every file or folder named after it
# (`fft.cc`, `fft_plan.cc`, `fft/`), so adding files needs no edit here.

file(GLOB case_lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/benchmarks/cases/*.txt)
list(TRANSFORM case_lists REPLACE ".*/(.*)\\.txt" "\\1" OUTPUT_VARIABLE KERNELS_ALL_FAMILIES)
list(REMOVE_ITEM KERNELS_ALL_FAMILIES quick large)

set(KERNELS_FAMILIES "" CACHE STRING "Build only these families (all if empty): ${KERNELS_ALL_FAMILIES}")
set(KERNELS_OMITTED_FAMILIES "")
if(KERNELS_FAMILIES)
  set(KERNELS_OMITTED_FAMILIES ${KERNELS_ALL_FAMILIES})
  list(REMOVE_ITEM KERNELS_OMITTED_FAMILIES ${KERNELS_FAMILIES})
  # These are built on matmul's tiles.
  if(KERNELS_FAMILIES MATCHES "attention|conv")
    list(REMOVE_ITEM KERNELS_OMITTED_FAMILIES matmul)
  endif()
endif()

# kernels_glob(<variable> <pattern>...): the matching files at any depth, relative to the current
# folder, less those of omitted families.
function(kernels_glob variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  foreach(family IN LISTS KERNELS_OMITTED_FAMILIES)
    list(FILTER files EXCLUDE REGEX "(^|/)${family}[/._]")
  endforeach()
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# kernels_add_folders(<parent>): adds each folder in it that has a CMakeLists.txt.
function(kernels_add_folders parent)
  file(GLOB folders CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
  list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
  foreach(folder IN LISTS folders)
    add_subdirectory(${folder})
  endforeach()
endfunction()
