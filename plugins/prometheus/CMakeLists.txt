pcollect_dependency(MICROHTTPD "the prometheus output" MODULES libmicrohttpd>=0.9.71)
if(TARGET pcollect_dependency_MICROHTTPD)
  find_package(Threads REQUIRED)
  pcollect_bundled_plugin(prometheus KIND outputs
    SOURCES exposition.c listener.c prometheus.c server.c textfile.c
    LIBRARIES pcollect_series pcollect_dependency_MICROHTTPD Threads::Threads)
  # A writer that is stuck in a dead file system outlives its output, so its code must stay.
  target_link_options(pcollect_plugin_prometheus PRIVATE LINKER:-z,nodelete)
endif()
