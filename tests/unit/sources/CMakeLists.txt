pcollect_unit_test(cpuid)
pcollect_unit_test(selection SOURCES ${PROJECT_SOURCE_DIR}/plugins/ftrace/selection.c
                   LIBRARIES pcollect_sources_shared)

# The plugins are linked in, so that the wrappers reach their calls too.
set(plugins ${PROJECT_SOURCE_DIR}/plugins)
set(linked ${plugins}/ftrace/selection.c
           ${plugins}/metrics/offer.c ${plugins}/metrics/topdown.c ${plugins}/metrics/units.c)
foreach(plugin raw sysfs-pmu uncore tracepoint ftrace metrics)
  string(REPLACE "-" "_" name ${plugin})
  list(APPEND linked ${plugins}/${plugin}/${name}.c)
  set_source_files_properties(${plugins}/${plugin}/${name}.c
                              PROPERTIES COMPILE_DEFINITIONS PCOLLECT_PLUGIN_ENTRY=${name}_entry)
endforeach()
pcollect_unit_test(source_faults SOURCES ${linked} LIBRARIES pcollect_sources_shared)
target_link_options(test_source_faults PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=openat64,--wrap=read)
