if(TARGET pcollect_dependency_ELF)
  set(uprobe_sources find_file.c uprobe_sites.c)
  set(uprobe_libraries pcollect_analysis_elf)
endif()

pcollect_bundled_plugin(probe KIND on-demand SOURCES probe.c breakpoint.c ${uprobe_sources}
                        LIBRARIES pcollect_sources_shared ${uprobe_libraries})
set_source_files_properties(
  probe.c PROPERTIES COMPILE_DEFINITIONS WITH_UPROBES=$<TARGET_EXISTS:pcollect_dependency_ELF>)
set_source_files_properties(
  find_file.c PROPERTIES COMPILE_DEFINITIONS MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}")
