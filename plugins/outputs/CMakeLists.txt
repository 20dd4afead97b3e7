# The table, CSV and JSON Lines are outputs like the others, but are linked into the library.
file(GLOB shared CONFIGURE_DEPENDS shared/*.c)
add_library(pcollect_outputs_shared STATIC ${shared})
target_link_libraries(pcollect_outputs_shared PUBLIC pcollect_containers)

file(GLOB linked CONFIGURE_DEPENDS table/*.c csv/*.c jsonl/*.c)
add_library(pcollect_linked_outputs STATIC ${linked})
target_link_libraries(pcollect_linked_outputs PUBLIC pcollect_outputs_shared pcollect_recording
                                                     pcollect_statistics)

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(directory ${list} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
