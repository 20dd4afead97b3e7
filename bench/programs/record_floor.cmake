if(TARGET pcollect_dependency_ZSTD)
  pcollect_bench_program(record_floor pcollect_dependency_ZSTD)
endif()
