# How every part of the project is compiled, and where it lands.

option(PCOLLECT_WERROR "Treat warnings as errors" OFF)
set(PCOLLECT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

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
                    -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(PCOLLECT_WERROR)
  add_compile_options(-Werror)
endif()
if(PCOLLECT_SANITIZE)
  add_compile_options(-fsanitize=${PCOLLECT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PCOLLECT_SANITIZE})
endif()

add_library(pcollect_build INTERFACE)
target_include_directories(pcollect_build INTERFACE ${PROJECT_SOURCE_DIR}
                                                    ${PROJECT_SOURCE_DIR}/core/include)
target_compile_definitions(pcollect_build INTERFACE _GNU_SOURCE _FILE_OFFSET_BITS=64)

# pcollect_bundled_plugin(NAME KIND sources|on-demand|outputs SOURCES ... [LIBRARIES ...])
function(pcollect_bundled_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "" "KIND" "SOURCES;LIBRARIES")
  add_library(pcollect_plugin_${name} MODULE ${plugin_SOURCES})
  target_link_libraries(pcollect_plugin_${name} PRIVATE ${plugin_LIBRARIES} pcollect_support)
  set_target_properties(
    pcollect_plugin_${name}
    PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY
                                             ${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR}/${plugin_KIND})
  install(TARGETS pcollect_plugin_${name} DESTINATION ${PCOLLECT_PLUGIN_DIR}/${plugin_KIND})
endfunction()
