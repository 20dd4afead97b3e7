# Readings as Prometheus series: what the prometheus, remote_write and otlp outputs share.
add_library(pcollect_series STATIC EXCLUDE_FROM_ALL agent.c bounds.c catalog.c labels.c names.c
                                                    origin.c readings.c rows.c table.c)
target_link_libraries(pcollect_series PUBLIC pcollect_outputs_shared)
