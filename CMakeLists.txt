cmake_minimum_required(VERSION 3.18)
project(pcollect VERSION 0.1.0 LANGUAGES C DESCRIPTION "Embeddable Linux perf_event collection engine")

include(GNUInstallDirs)
include(cmake/Build.cmake)
include(cmake/Dependencies.cmake)

option(PCOLLECT_TESTS "Build the tests" OFF)

add_subdirectory(support)
add_subdirectory(core)
add_subdirectory(plugins)
add_subdirectory(cli)
if(PCOLLECT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
