find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# pcollect_unit_test(NAME [SOURCES ...] [LIBRARIES ...]) builds test_NAME.c.
function(pcollect_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} test_${name}.c ${test_SOURCES})
  target_link_libraries(test_${name} PRIVATE ${test_LIBRARIES} pcollect_static PkgConfig::CMOCKA m)
  target_compile_definitions(
    test_${name} PRIVATE TEST_PLUGIN_DIRECTORY="${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR}"
                         TEST_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
  add_test(NAME ${name} COMMAND test_${name})
endfunction()

# Each area keeps its unit tests, and the programs that its other tests run, in its own folder.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt programs/*/CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(directory ${list} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
