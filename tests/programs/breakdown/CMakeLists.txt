# No sanitizer: it would add calls.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_executable(known_hits known_hits.c)
target_link_libraries(known_hits PRIVATE -pthread)
target_compile_definitions(known_hits PRIVATE _GNU_SOURCE)
