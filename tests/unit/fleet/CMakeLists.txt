pcollect_unit_test(cgroup_labels)

set(plugins ${PROJECT_SOURCE_DIR}/plugins)
pcollect_unit_test(exposition SOURCES ${plugins}/prometheus/exposition.c LIBRARIES pcollect_series)
if(TARGET pcollect_write_request)
  pcollect_unit_test(push_feed SOURCES ${plugins}/remote-write/feed.c ${plugins}/remote-write/queue.c
                     LIBRARIES pcollect_series pcollect_write_request)
endif()
