pcollect_dependency(ZSTD "recordings" MODULES libzstd)
pcollect_needs(perf ZSTD)
pcollect_bundled_plugin(
  perf KIND outputs
  SOURCES perf.c standing.c zstd.c
  LIBRARIES pcollect_recording pcollect_dependency_ZSTD)
