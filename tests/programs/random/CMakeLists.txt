# Its calls are counted and probed, so it has no sanitizer.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_executable(actor actor.c)
target_link_libraries(actor PRIVATE pcollect_build pthread)
