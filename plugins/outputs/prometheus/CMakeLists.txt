pcollect_needs(prometheus MICROHTTPD)
pcollect_bundled_plugin(prometheus KIND outputs
  SOURCES exposition.c pages.c prometheus.c textfile.c
  LIBRARIES pcollect_series pcollect_files pcollect_http)
