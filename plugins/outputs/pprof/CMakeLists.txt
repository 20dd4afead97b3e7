pcollect_needs(pprof MICROHTTPD DWARF IBERTY)
pcollect_bundled_plugin(pprof KIND outputs SOURCES pprof.c schedule.c LIBRARIES pcollect_http)
