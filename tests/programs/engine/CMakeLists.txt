foreach(name thread_churn fork_storm without_perf)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE pcollect_build pthread)
endforeach()
