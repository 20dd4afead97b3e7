pcollect_unit_test(cpuid)
pcollect_unit_test(selection SOURCES ${PROJECT_SOURCE_DIR}/plugins/ftrace/selection.c
                   LIBRARIES pcollect_sources_shared)
