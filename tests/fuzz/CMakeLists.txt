# Each fuzz_NAME.c is a libFuzzer target in the build that scripts/fuzz makes. In any other it is a
# program that replays corpus/NAME.
add_library(fuzz_harness STATIC harness.c machine.c scratch.c)
target_link_libraries(fuzz_harness PUBLIC pcollect_static)
target_compile_definitions(
  fuzz_harness PUBLIC TEST_PLUGIN_DIRECTORY="${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR}"
                      PLUGINS_IN_BUILD="${PCOLLECT_PLUGIN_DIR}")
if(PCOLLECT_SANITIZE MATCHES "fuzzer-no-link")
  target_link_options(fuzz_harness INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_harness PRIVATE replay.c)
endif()

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
if(NOT TARGET pcollect_viewer)
  list(FILTER targets EXCLUDE REGEX "fuzz_(diff|names|report|symbols)\\.c$")
endif()
foreach(source IN LISTS targets)
  get_filename_component(target ${source} NAME_WE)
  string(REPLACE "fuzz_" "" name ${target})
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE $<TARGET_NAME_IF_EXISTS:pcollect_viewer> fuzz_harness)
  add_dependencies(${target} pcollect) # which brings the plugins
  file(GLOB corpus CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME ${target} COMMAND ${target} ${corpus})
endforeach()
target_sources(fuzz_resource PRIVATE ${PROJECT_SOURCE_DIR}/plugins/outputs/otlp/resource.c)
