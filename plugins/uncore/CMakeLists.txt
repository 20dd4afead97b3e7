pcollect_bundled_plugin(uncore KIND sources SOURCES uncore.c LIBRARIES pcollect_sources_shared)
