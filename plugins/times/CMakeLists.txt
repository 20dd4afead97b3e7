pcollect_bundled_plugin(times KIND on-demand SOURCES times.c cpu_time.c
                        LIBRARIES pcollect_sources_shared)
