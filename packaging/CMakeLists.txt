# What `cmake --install` and `cpack` add to the programs and plugins.

include(CMakePackageConfigHelpers)

# ---- The library, for CMake and pkg-config. Both find it from where their own files are. ----

if(PCOLLECT_SANITIZE) # ASan's runtime must be the first library of any host
  set_property(TARGET pcollect APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                                               -fsanitize=${PCOLLECT_SANITIZE})
endif()

if(NOT "development" IN_LIST pcollect_installs)
  set(link_for_development LIBRARY NAMELINK_SKIP)
endif()
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/pcollect)
pcollect_install(library TARGETS pcollect EXPORT pcollect ${link_for_development})
pcollect_install(development TARGETS pcollect_headers EXPORT pcollect)
pcollect_install(development DIRECTORY ${PROJECT_SOURCE_DIR}/core/include/ TYPE INCLUDE)
pcollect_install(development EXPORT pcollect NAMESPACE pcollect:: DESTINATION ${package_dir} FILE pcollectTargets.cmake)
configure_package_config_file(pcollectConfig.cmake.in pcollectConfig.cmake
                              INSTALL_DESTINATION ${package_dir} PATH_VARS PCOLLECT_PLUGIN_DIR)
write_basic_package_version_file(pcollectConfigVersion.cmake COMPATIBILITY SameMajorVersion)
pcollect_install(development FILES ${CMAKE_CURRENT_BINARY_DIR}/pcollectConfig.cmake
                 ${CMAKE_CURRENT_BINARY_DIR}/pcollectConfigVersion.cmake
                 ${PROJECT_SOURCE_DIR}/cmake/PcollectPlugin.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
get_property(other_libraries TARGET pcollect PROPERTY INTERFACE_LINK_LIBRARIES)
list(FILTER other_libraries INCLUDE REGEX "^[-/]")
list(JOIN other_libraries " " other_libraries)
configure_file(pcollect.pc.in pcollect.pc @ONLY)
pcollect_install(development FILES ${CMAKE_CURRENT_BINARY_DIR}/pcollect.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# ---- The manual ----

find_program(PCOLLECT_LOWDOWN lowdown)

function(pcollect_man_page page section document summary)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${page}.${section})
  set(input ${PROJECT_SOURCE_DIR}/docs/${document})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DLOWDOWN=${PCOLLECT_LOWDOWN} -DINPUT=${input} -DOUTPUT=${output}
            -DPAGE=${page} -DSECTION=${section} -DSUMMARY=${summary} -DVERSION=${PROJECT_VERSION}
            -DDOCS=${CMAKE_INSTALL_DOCDIR}/docs -P ${CMAKE_CURRENT_SOURCE_DIR}/ManPage.cmake
    DEPENDS ${input} ManPage.cmake
    VERBATIM)
  add_custom_target(pcollect_manual_${page} ALL DEPENDS ${output})
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

if(NOT "manual" IN_LIST pcollect_installs)
  # Nothing would use the pages.
elseif(PCOLLECT_LOWDOWN)
  pcollect_man_page(pcollect 1 commands.md "count and sample Linux perf events")
  pcollect_man_page(libpcollect 3 embedding.md "embed the perf_event collection engine")
  pcollect_man_page(pcollect-config 5 config.md "the INI files of pcollect")
  pcollect_man_page(pcollect-specs 7 specs.md "how pcollect names events")
  pcollect_man_page(pcollect-plugins 7 plugins.md "write an event source or an output")
else()
  message(STATUS "Building without man pages: no lowdown")
endif()

pcollect_install(manual FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC OPTIONAL)
pcollect_install(manual DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC)
pcollect_install(command DIRECTORY ${PROJECT_SOURCE_DIR}/config DESTINATION ${CMAKE_INSTALL_DATADIR}/pcollect)
pcollect_install(command FILES pcollect.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
                 RENAME pcollect)
pcollect_install(command FILES fleet/agent.ini fleet/alerts.yml fleet/dashboard.json fleet/prometheus.yml
                 DESTINATION ${CMAKE_INSTALL_DATADIR}/pcollect/fleet)
pcollect_install(command FILES pcollect.service DESTINATION lib/systemd/system)

# ---- The Debian and RPM packages. A project that includes ours has its own. ----

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(Packages.cmake)
endif()
