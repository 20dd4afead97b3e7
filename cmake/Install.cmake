# Which parts `cmake --install` installs. A project that includes ours gets only those it asks for.

set(install_parts library development command manual)
set(install_default "")
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(install_default ${install_parts})
endif()
list(JOIN install_parts ", " install_choices)
if(NOT DEFINED PCOLLECT_INSTALL)
  set(PCOLLECT_INSTALL "${install_default}" CACHE STRING "What to install, of: ${install_choices}")
endif()

foreach(part IN LISTS PCOLLECT_INSTALL)
  if(NOT part IN_LIST install_parts)
    message(FATAL_ERROR "PCOLLECT_INSTALL: '${part}' is not one of: ${install_choices}")
  endif()
endforeach()

# The command and the library each need the plugins. A static library is only for development.
set(pcollect_installs ${PCOLLECT_INSTALL})
if(PCOLLECT_STATIC)
  list(REMOVE_ITEM pcollect_installs library)
endif()
if("development" IN_LIST pcollect_installs)
  list(APPEND pcollect_installs library)
endif()
if("library" IN_LIST pcollect_installs OR "command" IN_LIST pcollect_installs)
  list(APPEND pcollect_installs plugins)
endif()

# pcollect_install(PART ARGUMENT...) is install(ARGUMENT...) if that part is wanted.
function(pcollect_install part)
  if(part IN_LIST pcollect_installs)
    install(${ARGN})
  endif()
endfunction()
