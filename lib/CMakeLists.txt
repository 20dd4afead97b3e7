# The libraries that the core, the plugins and the command each link a private copy of.
# docs/architecture.md says what each may hold and use.

# pcollect_library(NAME [LIBRARY...]) builds the folder NAME as pcollect_NAME.
function(pcollect_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(pcollect_${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(pcollect_${name} PUBLIC ${ARGN})
endfunction()

find_package(PkgConfig REQUIRED)
pkg_check_modules(INIH REQUIRED inih)
if(PCOLLECT_STATIC)
  set(inih ${INIH_STATIC_LDFLAGS})
else()
  # inih's settings are global variables. A private copy keeps a host's own use of inih from
  # changing how configs are read, and is one library fewer to load.
  find_library(PCOLLECT_INIH_LIBRARY NAMES libinih.a inih HINTS ${INIH_LIBRARY_DIRS})
  set(inih ${PCOLLECT_INIH_LIBRARY})
endif()

pcollect_library(base pcollect_build)
pcollect_library(config pcollect_base ${inih})
target_include_directories(pcollect_config SYSTEM PRIVATE ${INIH_INCLUDE_DIRS})
pcollect_library(metrics pcollect_config)
pcollect_library(containers pcollect_base)
pcollect_library(recording pcollect_base)
pcollect_library(breakdown pcollect_recording)
include(${PROJECT_SOURCE_DIR}/cmake/SyscallLists.cmake)
pcollect_syscall_lists(${CMAKE_CURRENT_BINARY_DIR}/generated/syscall_lists.h)
target_include_directories(pcollect_breakdown PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
pcollect_library(statistics pcollect_base)
pcollect_library(flight pcollect_breakdown pcollect_config)
pcollect_library(files pcollect_base -pthread)

# Analysis comes in two parts, so that uprobes need no more than libelf. Unless they are set
# themselves, the switches for the rest follow that of report and top, which cannot do without it.
pcollect_dependency(ELF "uprobes" MODULES libelf zlib)
foreach(switch PCOLLECT_WITH_DWARF PCOLLECT_WITH_IBERTY)
  if(NOT "${PCOLLECT_WITH_VIEW}" STREQUAL "" AND "${${switch}}" STREQUAL "")
    set(${switch} "" CACHE STRING "AUTO, ON or OFF: a library that report and top need")
    set(${switch} ${PCOLLECT_WITH_VIEW})
  endif()
endforeach()
pcollect_dependency(DWARF "symbols and stacks, for report and top" MODULES libdw libelf zlib liblzma)
# Debian keeps the header in a folder, and Fedora and SUSE do not.
pcollect_dependency(IBERTY "C++ and Rust names, for report and top"
                    HEADER libiberty/demangle.h demangle.h LIBRARY iberty)

file(GLOB_RECURSE analysis_sources CONFIGURE_DEPENDS analysis/*.c)
file(GLOB elf_sources CONFIGURE_DEPENDS analysis/elf/*.c)
list(REMOVE_ITEM analysis_sources ${elf_sources})
foreach(dependency pcollect_dependency_ELF pcollect_dependency_DWARF)
  if(TARGET ${dependency} AND NOT TARGET pcollect_analysis_elf)
    add_library(pcollect_analysis_elf STATIC EXCLUDE_FROM_ALL ${elf_sources})
    target_link_libraries(pcollect_analysis_elf PUBLIC pcollect_base ${dependency})
  endif()
endforeach()
if(TARGET pcollect_dependency_DWARF AND TARGET pcollect_dependency_IBERTY)
  add_library(pcollect_analysis STATIC EXCLUDE_FROM_ALL ${analysis_sources})
  target_link_libraries(
    pcollect_analysis PUBLIC pcollect_analysis_elf pcollect_containers pcollect_recording
                             pcollect_dependency_DWARF pcollect_dependency_IBERTY -pthread ${CMAKE_DL_LIBS})
  pcollect_dependency(ZSTD "recordings" MODULES libzstd)
  if(TARGET pcollect_dependency_ZSTD)
    target_link_libraries(pcollect_analysis PUBLIC pcollect_dependency_ZSTD)
    target_compile_definitions(pcollect_analysis PRIVATE PC_HAVE_ZSTD)
  endif()
endif()
