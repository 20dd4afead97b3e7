# No sanitizer, and one level of optimization: the tests know these programs' instructions.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra;-O2" LINK_OPTIONS "")
add_executable(calls calls.c)
target_compile_definitions(calls PRIVATE _GNU_SOURCE)
target_link_libraries(calls PRIVATE -pthread)
add_executable(static_probes static_probes.c)

add_executable(decode decode.c ${PROJECT_SOURCE_DIR}/plugins/probe/instructions.c)
target_include_directories(decode PRIVATE ${PROJECT_SOURCE_DIR})
