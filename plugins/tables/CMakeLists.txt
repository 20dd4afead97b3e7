pcollect_dependency(CJSON "JSON event tables" MODULES libcjson)
pcollect_needs(tables CJSON)
pcollect_bundled_plugin(tables KIND on-demand SOURCES tables.c catalog.c mapfile.c translate.c
                        metrics.c linux_metrics.c perfmon_metrics.c
                        LIBRARIES pcollect_sources_shared pcollect_dependency_CJSON)
