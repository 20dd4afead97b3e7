pcollect_bundled_plugin(tracepoint KIND sources SOURCES tracepoint.c
                        LIBRARIES pcollect_sources_shared)
