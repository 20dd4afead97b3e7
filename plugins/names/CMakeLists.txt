if(TARGET pcollect_analysis)
  pcollect_bundled_plugin(names KIND namers SOURCES names.c LIBRARIES pcollect_analysis)
endif()
