# Their system calls are counted, and a sanitizer would add some of its own.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
foreach(name actor thread_churn thread_relay fork_storm without_perf)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE pcollect_build pthread)
endforeach()
