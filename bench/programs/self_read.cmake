# Through the shared library, as a host calls it.
find_library(PCOLLECT_PAPI papi)
if(PCOLLECT_PAPI)
  pcollect_bench_program(self_read pcollect ${PCOLLECT_PAPI})
endif()
