pcollect_needs(names DWARF IBERTY)
pcollect_bundled_plugin(names KIND namers SOURCES names.c LIBRARIES pcollect_analysis)
