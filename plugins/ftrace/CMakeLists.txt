pcollect_bundled_plugin(ftrace KIND sources SOURCES ftrace.c selection.c
                        LIBRARIES pcollect_sources_shared)
