# The table, CSV and JSON Lines are outputs like the others, but are linked into the library.
file(GLOB shared CONFIGURE_DEPENDS shared/*.c)
add_library(pcollect_outputs_shared STATIC ${shared})
target_link_libraries(pcollect_outputs_shared PUBLIC pcollect_containers)

file(GLOB linked CONFIGURE_DEPENDS table/*.c csv/*.c jsonl/*.c)
add_library(pcollect_linked_outputs STATIC ${linked})
target_link_libraries(pcollect_linked_outputs PUBLIC pcollect_outputs_shared pcollect_recording
                                                     pcollect_statistics)

# The code for this folder's NAME.proto. The dependency has libprotobuf-c, and protoc-c as its program.
function(pcollect_protobuf_library target name dependency)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb-c)
  add_custom_command(
    OUTPUT ${generated}.c ${generated}.h
    COMMAND ${PCOLLECT_${dependency}_PROGRAM} --c_out=${CMAKE_CURRENT_BINARY_DIR} ${name}.proto
    DEPENDS ${name}.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(${target} STATIC ${generated}.c)
  target_include_directories(${target} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PUBLIC pcollect_dependency_${dependency})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(directory ${list} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
