set(file_sources without_elf.c)
if(TARGET pcollect_dependency_ELF)
  set(file_sources code.c copies.c instructions.c operands.c placing.c uprobe_sites.c usdt.c)
  set(file_libraries pcollect_analysis_elf)
  # For names as `report` prints them. That part does not need libdw, so a run does not load it.
  if(TARGET pcollect_analysis)
    set(file_libraries -Wl,--as-needed pcollect_analysis)
  endif()
endif()

pcollect_bundled_plugin(
  probe KIND on-demand
  SOURCES probe.c breakpoint.c dynamic_events.c fields.c file_watch.c find_file.c follow.c
          kprobe_sites.c registers.c returns.c sites.c spec.c version.c
          ${file_sources}
  LIBRARIES pcollect_sources_shared ${file_libraries})
set_source_files_properties(
  code.c copies.c PROPERTIES COMPILE_DEFINITIONS WITH_ANALYSIS=$<TARGET_EXISTS:pcollect_analysis>)
set_source_files_properties(
  find_file.c PROPERTIES COMPILE_DEFINITIONS MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}")
