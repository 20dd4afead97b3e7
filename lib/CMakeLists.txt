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
pcollect_library(recording pcollect_base)
pcollect_library(files pcollect_base -pthread)

pcollect_dependency(VIEW "report and top" MODULES libdw libelf zlib ncursesw libprotobuf-c)
pcollect_dependency(IBERTY "report and top" HEADER libiberty/demangle.h LIBRARY iberty)
if(TARGET pcollect_dependency_VIEW AND TARGET pcollect_dependency_IBERTY)
  pcollect_library(analysis pcollect_recording pcollect_dependency_VIEW pcollect_dependency_IBERTY
                   -pthread)
endif()
