pcollect_unit_test(cgroup_labels)

set(plugins ${PROJECT_SOURCE_DIR}/plugins/outputs)
pcollect_unit_test(exposition SOURCES ${plugins}/prometheus/exposition.c LIBRARIES pcollect_series)
if(TARGET pcollect_write_request)
  pcollect_unit_test(push_feed SOURCES ${plugins}/remote-write/protocol.c ${plugins}/remote-write/snappy.c
                     LIBRARIES pcollect_push pcollect_write_request)
endif()
file(GLOB otlp ${plugins}/otlp/*.c)
if(TARGET pcollect_otlp_messages)
  pcollect_unit_test(otlp_series SOURCES ${otlp} LIBRARIES pcollect_push pcollect_otlp_messages)
endif()

pcollect_dependency(SNAPPY "the test of remote_write's compression" MODULES snappy)
if(TARGET pcollect_dependency_SNAPPY)
  pcollect_unit_test(snappy SOURCES ${plugins}/remote-write/snappy.c
                     LIBRARIES pcollect_dependency_SNAPPY)
endif()

# The plugins are linked in, so that the wrappers reach their calls.
if(TARGET pcollect_write_request AND TARGET pcollect_otlp_messages AND TARGET pcollect_http)
  file(GLOB linked ${plugins}/prometheus/*.c ${plugins}/remote-write/*.c)
  set_source_files_properties(${plugins}/prometheus/prometheus.c
                              PROPERTIES COMPILE_DEFINITIONS PCOLLECT_PLUGIN_ENTRY=prometheus_entry)
  set_source_files_properties(${plugins}/remote-write/remote_write.c
                              PROPERTIES COMPILE_DEFINITIONS PCOLLECT_PLUGIN_ENTRY=remote_write_entry)
  set_source_files_properties(${plugins}/otlp/otlp.c
                              PROPERTIES COMPILE_DEFINITIONS PCOLLECT_PLUGIN_ENTRY=otlp_entry)
  pcollect_unit_test(fleet_faults SOURCES ${linked} ${otlp}
                     LIBRARIES pcollect_push pcollect_write_request pcollect_otlp_messages pcollect_http)
  foreach(call malloc calloc reallocarray strdup socket epoll_create1 curl_global_init)
    target_link_options(test_fleet_faults PRIVATE LINKER:--wrap=${call})
  endforeach()
endif()
