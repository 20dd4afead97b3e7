add_library(embed_scenarios STATIC scenarios.c)
target_link_libraries(embed_scenarios PUBLIC pcollect_static)
target_compile_definitions(
  embed_scenarios PUBLIC PLUGIN_DIRECTORY="${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR}")

add_executable(faults faults.c allocator.c calls.c)
target_link_libraries(faults PRIVATE embed_scenarios)

add_executable(two_engines two_engines.c)
target_link_libraries(two_engines PRIVATE embed_scenarios)

add_executable(self_regions self_regions.c)
target_link_libraries(self_regions PRIVATE pcollect -pthread)

add_executable(backtrace_host backtrace_host.c)
target_link_libraries(backtrace_host PRIVATE pcollect pcollect_build ${CMAKE_DL_LIBS})
set_target_properties(backtrace_host PROPERTIES ENABLE_EXPORTS ON)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
pcollect_add_plugin(flawed flawed_plugin.c)
add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)

# The guest tests compile this themselves. The target only tells clang-tidy where its headers are.
add_library(embed_guest_programs OBJECT EXCLUDE_FROM_ALL ../../guest/programs/region.c)
target_link_libraries(embed_guest_programs PRIVATE pcollect_build)
