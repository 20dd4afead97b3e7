# Libraries that the build can do without.

find_package(PkgConfig)

set(PCOLLECT_WITH AUTO CACHE STRING "Default for each PCOLLECT_WITH_*: AUTO, ON or OFF")

# pcollect_dependency(NAME PURPOSE [MODULES pkg-config-names...] [HEADER file LIBRARY name])
#
# Declares the switch PCOLLECT_WITH_<NAME>. If the library is wanted and found, the target
# pcollect_dependency_<NAME> exists afterwards.
function(pcollect_dependency name purpose)
  cmake_parse_arguments(PARSE_ARGV 2 dependency "" "HEADER;LIBRARY" "MODULES")
  set(target pcollect_dependency_${name})
  set(PCOLLECT_WITH_${name} "" CACHE STRING "AUTO, ON or OFF: ${purpose}")
  set(wanted "${PCOLLECT_WITH_${name}}")
  if(wanted STREQUAL "")
    set(wanted ${PCOLLECT_WITH})
  endif()
  if(NOT wanted OR TARGET ${target})
    return()
  endif()

  set(found PCOLLECT_${name})
  if(dependency_MODULES AND PKG_CONFIG_FOUND)
    pkg_check_modules(${found} QUIET ${dependency_MODULES})
  elseif(dependency_HEADER)
    find_path(${found}_INCLUDE_DIRS ${dependency_HEADER})
    find_library(${found}_LINK_LIBRARIES ${dependency_LIBRARY})
    if(${found}_INCLUDE_DIRS AND ${found}_LINK_LIBRARIES)
      set(${found}_FOUND TRUE)
    endif()
  endif()

  if(${found}_FOUND)
    add_library(${target} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${target} INTERFACE ${${found}_INCLUDE_DIRS})
    if(PCOLLECT_STATIC AND dependency_MODULES)
      target_link_libraries(${target} INTERFACE ${${found}_STATIC_LDFLAGS})
    else()
      target_link_libraries(${target} INTERFACE ${${found}_LINK_LIBRARIES})
    endif()
  elseif(wanted STREQUAL "AUTO")
    message(STATUS "Building without ${purpose}: no ${dependency_MODULES}${dependency_LIBRARY}")
  else()
    message(FATAL_ERROR "PCOLLECT_WITH_${name} needs ${dependency_MODULES}${dependency_LIBRARY}")
  endif()
endfunction()
