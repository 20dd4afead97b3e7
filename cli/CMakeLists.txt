# What pcollect and pcollect-view share.
add_library(pcollect_cli STATIC advice.c arguments.c attr.c child.c config_watch.c flags.c messages.c process.c run.c service.c teardown.c
                                trigger_events.c)
target_link_libraries(pcollect_cli PUBLIC pcollect_static)

add_executable(pcollect_command main.c check.c inspect.c list.c list_metrics.c record.c trial.c
                                verify/counters.c verify/measure.c verify/verify.c)
target_link_libraries(pcollect_command PRIVATE pcollect_cli)
set_target_properties(pcollect_command PROPERTIES OUTPUT_NAME pcollect)
file(RELATIVE_PATH plugins_from_program ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR}/pcollect)
target_compile_definitions(
  pcollect_command PRIVATE PCOLLECT_PLUGINS_FROM_PROGRAM="${plugins_from_program}"
                           PCOLLECT_INSTALLED_PLUGINS="${CMAKE_INSTALL_FULL_LIBDIR}/pcollect")
pcollect_install(command TARGETS pcollect_command)

if(PCOLLECT_STATIC)
  pcollect_leave_out(view "it is a static build, so read its files with an ordinary one")
else()
  add_subdirectory(view)
endif()
get_property(reason GLOBAL PROPERTY PCOLLECT_LEFT_OUT_view)
set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS "PCOLLECT_WHY_NO_VIEW=\"${reason}\"")
