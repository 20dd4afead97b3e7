# Readings as Prometheus series: what the prometheus and remote_write outputs share.
add_library(pcollect_series STATIC EXCLUDE_FROM_ALL agent.c catalog.c names.c readings.c table.c)
target_link_libraries(pcollect_series PUBLIC pcollect_outputs_shared)
