pcollect_bundled_plugin(metrics KIND metrics SOURCES metrics.c offer.c topdown.c units.c
                        LIBRARIES pcollect_sources_shared)
