# Two builds of one program. In the second, `parse` does more, and every function has moved. They
# are profiled, so they are built the same way in every kind of build.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-O1;-Wall;-Wextra;-fno-omit-frame-pointer"
                                    LINK_OPTIONS "LINKER:--build-id")
set(CMAKE_C_FLAGS_RELEASE "")
add_compile_definitions(_GNU_SOURCE)

add_executable(build_before two_builds.c)
add_executable(build_after two_builds.c)
target_compile_definitions(build_after PRIVATE SLOWER)
