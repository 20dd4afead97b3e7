pcollect_dependency(PFM "libpfm4's event names" HEADER perfmon/pfmlib.h LIBRARY pfm)
if(TARGET pcollect_dependency_PFM)
  find_package(Threads REQUIRED)
  pcollect_bundled_plugin(pfm KIND on-demand SOURCES pfm.c library.c
                          LIBRARIES pcollect_sources_shared pcollect_dependency_PFM Threads::Threads)
endif()
