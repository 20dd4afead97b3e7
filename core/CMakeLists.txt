file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
if(PCOLLECT_STATIC)
  list(FILTER sources EXCLUDE REGEX "/plugin/(loader|trust)\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/plugin/linked\\.c$")
  set(system_libraries ${CMAKE_DL_LIBS})
endif()

add_library(pcollect_objects OBJECT ${sources})
target_link_libraries(pcollect_objects PUBLIC pcollect_linked_outputs pcollect_config
                                              pcollect_flight pcollect_breakdown pcollect_containers pcollect_metrics pcollect_recording pcollect_files pcollect_statistics ${system_libraries})
target_compile_definitions(
  pcollect_objects PRIVATE PCOLLECT_VERSION="${PROJECT_VERSION}"
                           PCOLLECT_PLUGIN_DIRECTORY="${CMAKE_INSTALL_FULL_LIBDIR}/pcollect")

set_source_files_properties(plugin/left_out.c PROPERTIES INCLUDE_DIRECTORIES
                                                         ${PROJECT_BINARY_DIR}/generated)

# `pcollect` is the library that hosts link. Our own programs link `pcollect_static`, so that they
# have one shared library fewer to load at each start.
if(PCOLLECT_STATIC)
  add_library(pcollect STATIC) # filled by cmake/Static.cmake
  add_library(pcollect_static INTERFACE)
  target_link_libraries(pcollect_static INTERFACE pcollect_build)
else()
  add_library(pcollect_static STATIC)
  target_link_libraries(pcollect_static PUBLIC pcollect_objects)

  set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libpcollect.map)
  add_library(pcollect SHARED)
  # Part of the API is in lib/config, where nothing in the core may happen to call it.
  target_sources(pcollect PRIVATE $<TARGET_OBJECTS:pcollect_config>)
  target_link_libraries(pcollect PRIVATE pcollect_objects)
  target_link_options(pcollect PRIVATE LINKER:--version-script=${version_script}
                                       LINKER:-Bsymbolic-functions)
  set_target_properties(
    pcollect PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                        LINK_DEPENDS ${version_script})
endif()
target_link_libraries(pcollect PUBLIC pcollect_headers)
add_library(pcollect::pcollect ALIAS pcollect)
