# It is sampled, so it has frame pointers and no sanitizer in every kind of build.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-O0;-Wall;-Wextra;-fno-omit-frame-pointer"
                                    LINK_OPTIONS "LINKER:--build-id")
add_executable(spike spike.c)
target_link_libraries(spike PRIVATE pcollect_build pthread)
add_executable(writer writer.c)
target_link_libraries(writer PRIVATE pcollect_build pthread)
