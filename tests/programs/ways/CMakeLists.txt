# No sanitizer: it would add calls.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_executable(scripted_hits scripted_hits.c)
target_link_libraries(scripted_hits PRIVATE pcollect_build pthread)
