# Its calls are counted and probed, so it has no sanitizer.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_executable(random_workload workload.c)
target_link_libraries(random_workload PRIVATE pcollect_build pthread)
