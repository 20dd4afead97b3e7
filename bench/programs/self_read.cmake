# Through the shared library, as a host calls it. PAPI_DIR names a PAPI other than the system's.
find_library(PCOLLECT_PAPI papi HINTS ENV PAPI_DIR PATH_SUFFIXES lib)
find_path(PCOLLECT_PAPI_HEADERS papi.h HINTS ENV PAPI_DIR PATH_SUFFIXES include)
if(PCOLLECT_PAPI AND PCOLLECT_PAPI_HEADERS)
  pcollect_bench_program(self_read pcollect ${PCOLLECT_PAPI})
  target_include_directories(bench_self_read SYSTEM PRIVATE ${PCOLLECT_PAPI_HEADERS})
endif()
