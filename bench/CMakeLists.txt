# Floors, workloads and library hosts. A program that needs more than programs/NAME.c and the
# library has a programs/NAME.cmake, which stands in for the default rule.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

# pcollect_bench_program(NAME [LIBRARIES...])
function(pcollect_bench_program name)
  add_executable(bench_${name} ${CMAKE_CURRENT_SOURCE_DIR}/programs/${name}.c)
  set(installed ${PROJECT_BINARY_DIR}/installed) # by bench/run
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name}
                                                 BUILD_RPATH ${installed}/${CMAKE_INSTALL_LIBDIR})
  target_link_libraries(bench_${name} PRIVATE ${ARGN} pcollect_static)
  target_compile_definitions(
    bench_${name} PRIVATE PLUGIN_DIRECTORY="${installed}/${PCOLLECT_PLUGIN_DIR}")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  include(programs/${name}.cmake OPTIONAL RESULT_VARIABLE own_rule)
  if(NOT own_rule)
    pcollect_bench_program(${name})
  endif()
endforeach()
