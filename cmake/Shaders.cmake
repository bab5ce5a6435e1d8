# kernels_embed_shaders(<variable>): compiles shaders/*.comp, less those of omitted families, and
# writes generated/shaders.inc, which lists their SPIR-V. <variable> gets the files that a target
# must depend on.
function(kernels_embed_shaders variable)
  set(folder ${PROJECT_SOURCE_DIR}/shaders)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated}/shaders)
  kernels_glob(sources ${folder}/*.comp)
  set(outputs "")
  set(arrays "")
  set(entries "")
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    set(output ${generated}/shaders/${name}.inc)
    add_custom_command(OUTPUT ${output} DEPENDS ${folder}/${name}.comp DEPFILE ${output}.d VERBATIM
      COMMAND ${KERNELS_GLSLC} --target-env=vulkan1.2 -O -Werror -mfmt=c -I ${folder}/include
              -MD -MF ${output}.d -o ${output} ${folder}/${name}.comp)
    list(APPEND outputs ${output})
    string(APPEND arrays "constexpr uint32_t k_${name}[] =\n#include \"shaders/${name}.inc\"\n;\n")
    string(APPEND entries "  {\"${name}\", k_${name}},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${generated}/shaders.inc @ONLY
    CONTENT "@arrays@constexpr Embedded kEmbedded[] = {\n@entries@};\n")
  set(${variable} ${outputs} PARENT_SCOPE)
endfunction()
