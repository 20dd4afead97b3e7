pcollect_dependency(MICROHTTPD "the prometheus output" MODULES libmicrohttpd>=0.9.71)
if(TARGET pcollect_dependency_MICROHTTPD)
  find_package(Threads REQUIRED)
  pcollect_bundled_plugin(prometheus KIND outputs
    SOURCES exposition.c listener.c prometheus.c server.c textfile.c
    LIBRARIES pcollect_series pcollect_files pcollect_dependency_MICROHTTPD Threads::Threads)
endif()
