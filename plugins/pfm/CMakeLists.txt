pcollect_dependency(PFM "libpfm4's event names" HEADER perfmon/pfmlib.h LIBRARY pfm)
pcollect_needs(pfm PFM)
pcollect_bundled_plugin(pfm KIND on-demand SOURCES pfm.c library.c
                        LIBRARIES pcollect_sources_shared pcollect_dependency_PFM)
