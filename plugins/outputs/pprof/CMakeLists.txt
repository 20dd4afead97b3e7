if(TARGET pcollect_http AND TARGET pcollect_analysis)
  pcollect_bundled_plugin(pprof KIND outputs SOURCES pprof.c schedule.c LIBRARIES pcollect_http)
endif()
