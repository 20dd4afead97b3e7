# Each fuzz_NAME.c is a libFuzzer target in the build that scripts/fuzz makes. In any other it is a
# program that replays corpus/NAME.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
  get_filename_component(target ${source} NAME_WE)
  string(REPLACE "fuzz_" "" name ${target})
  add_executable(${target} ${source} harness.c)
  target_link_libraries(${target} PRIVATE pcollect_static)
  target_compile_definitions(
    ${target} PRIVATE TEST_PLUGIN_DIRECTORY="${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR}")
  if(PCOLLECT_SANITIZE MATCHES "fuzzer-no-link")
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${target} PRIVATE replay.c)
  endif()
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME ${target} COMMAND ${target} ${corpus})
endforeach()
