pcollect_bundled_plugin(raw KIND sources SOURCES raw.c LIBRARIES pcollect_sources_shared)
