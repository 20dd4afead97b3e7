add_executable(pausing_host pausing_host.c)
target_link_libraries(pausing_host PRIVATE pcollect pcollect_build)

# Its system calls are counted, and a sanitizer would add some of its own.
add_executable(phased phased.c)
set_target_properties(phased PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-g;-O1;-fno-omit-frame-pointer"
                                        LINK_OPTIONS "")
target_link_libraries(phased PRIVATE pcollect_build)
