# How every part of the project is compiled, and where it lands.

option(PCOLLECT_COMMAND "Build the pcollect command" ON)
option(PCOLLECT_TESTS "Build the tests" OFF)
option(PCOLLECT_WERROR "Treat warnings as errors" OFF)
option(PCOLLECT_STATIC "Build a static library and command, with plugins linked in" OFF)
set(PCOLLECT_PLUGINS "" CACHE STRING "For PCOLLECT_STATIC: plugin names, `default`, `all`, or C files of your own")
option(PCOLLECT_SHARED_DEPENDENCIES "For PCOLLECT_STATIC: the command links shared libraries" OFF)
set(PCOLLECT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

set(pcollect_fully_static OFF)
if(PCOLLECT_STATIC AND PCOLLECT_COMMAND AND NOT PCOLLECT_SHARED_DEPENDENCIES)
  set(pcollect_fully_static ON)
endif()

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree is laid out like an installed one, so that plugins are found the same way in both.
set(PCOLLECT_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/pcollect)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
                    -ffunction-sections -fdata-sections -fno-plt)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 11)
  # These warn of fields that a designated initializer leaves out on purpose.
  add_compile_options(-Wno-missing-field-initializers)
endif()
add_link_options(LINKER:--gc-sections LINKER:--as-needed LINKER:-z,now)
if(PCOLLECT_WERROR)
  add_compile_options(-Werror)
endif()
if(PCOLLECT_SANITIZE)
  add_compile_options(-fsanitize=${PCOLLECT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PCOLLECT_SANITIZE})
endif()
if(PCOLLECT_SANITIZE MATCHES "fuzzer-no-link")
  add_compile_options(-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
                      -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt)
endif()

add_library(pcollect_headers INTERFACE)
add_library(pcollect::headers ALIAS pcollect_headers)
set_target_properties(pcollect_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(
  pcollect_headers INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(pcollect_build INTERFACE)
target_link_libraries(pcollect_build INTERFACE pcollect_headers)
target_include_directories(pcollect_build INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(pcollect_build INTERFACE _GNU_SOURCE _FILE_OFFSET_BITS=64)

# Every run loads the plugins of kind `sources`, and each segment of each costs a mapping and a page
# fault. The script saves them one segment. They have no constructors or exit handlers, so they can do
# without the C start files, whose two variables take a writable page.
include(CheckLinkerFlag)
set(constants_first ${PROJECT_SOURCE_DIR}/cmake/constants-first.ld)
set(CMAKE_REQUIRED_QUIET ON)
check_linker_flag(C "LINKER:-T,${constants_first}" PCOLLECT_LINKER_TAKES_SCRIPT)
add_library(pcollect_quick_load INTERFACE)
# Instrumented code does have constructors and exit handlers.
if(PCOLLECT_LINKER_TAKES_SCRIPT AND NOT PCOLLECT_SANITIZE
   AND NOT CMAKE_C_FLAGS MATCHES "coverage|-fprofile|-fsanitize")
  target_link_options(pcollect_quick_load INTERFACE "LINKER:-T,${constants_first}" -nostartfiles)
endif()

# pcollect_bundled_plugin(NAME KIND sources|on-demand|metrics|outputs|ways|namers
#                         SOURCES ... [LIBRARIES ...])
function(pcollect_bundled_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" "KIND" "SOURCES;LIBRARIES")
  set(target pcollect_plugin_${name})
  if(PCOLLECT_STATIC)
    string(MAKE_C_IDENTIFIER pc_plugin_${name} entry)
    add_library(${target} STATIC EXCLUDE_FROM_ALL ${plugin_SOURCES})
    target_compile_definitions(${target} PRIVATE PCOLLECT_PLUGIN_ENTRY=${entry})
    set_target_properties(${target} PROPERTIES PCOLLECT_KIND ${plugin_KIND} PCOLLECT_ENTRY ${entry})
    set_property(GLOBAL APPEND PROPERTY PCOLLECT_BUNDLED_PLUGINS ${name})
  else()
    set(folder ${PCOLLECT_PLUGIN_DIR}/${plugin_KIND})
    add_library(${target} MODULE ${plugin_SOURCES})
    set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                                               LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    if(plugin_KIND STREQUAL "sources")
      target_link_libraries(${target} PRIVATE pcollect_quick_load)
    endif()
    pcollect_install(plugins TARGETS ${target} DESTINATION ${folder})
    # A project that builds only its own host still needs the plugins.
    add_dependencies(pcollect ${target})
  endif()
  target_link_libraries(${target} PRIVATE ${plugin_LIBRARIES} pcollect_base)
endfunction()
