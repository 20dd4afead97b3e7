# These are profiled, so they are built the same way in every kind of build.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-O1;-Wall;-Wextra" LINK_OPTIONS
                                                                        "LINKER:--build-id")
set(CMAKE_C_FLAGS_RELEASE "")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_compile_definitions(_GNU_SOURCE)

add_executable(shares shares.c)
target_compile_options(shares PRIVATE -fno-omit-frame-pointer)

add_executable(shares_frameless shares.c)
target_compile_options(shares_frameless PRIVATE -fomit-frame-pointer)

# Not position-independent, and with its unwind tables only in .debug_frame.
add_executable(shares_fixed shares.c)
set_target_properties(shares_fixed PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(shares_fixed PRIVATE -g -fomit-frame-pointer -fno-asynchronous-unwind-tables
                                            -fno-unwind-tables)
target_link_options(shares_fixed PRIVATE -no-pie)

add_executable(places places.c)
target_compile_options(places PRIVATE -fno-omit-frame-pointer)
target_link_libraries(places PRIVATE ${CMAKE_DL_LIBS} pthread)

add_executable(fleeting fleeting.c)
target_compile_options(fleeting PRIVATE -fomit-frame-pointer)

foreach(name first other)
  add_library(touch_${name} MODULE touch.c)
  target_compile_definitions(touch_${name} PRIVATE INNER=${name}_touch)
  # The build id leaves out local symbols, so the two would otherwise share one.
  target_link_options(touch_${name} PRIVATE LINKER:-soname,${name})
endforeach()

add_executable(waiter waiter.c)
target_compile_options(waiter PRIVATE -fno-omit-frame-pointer)
target_link_libraries(waiter PRIVATE pthread)

add_executable(containers containers.c)
