find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(INIH REQUIRED IMPORTED_TARGET inih)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(pcollect_objects OBJECT ${sources})
target_link_libraries(pcollect_objects PUBLIC pcollect_support PkgConfig::INIH Threads::Threads
                                              ${CMAKE_DL_LIBS})
target_compile_definitions(pcollect_objects PRIVATE PCOLLECT_VERSION="${PROJECT_VERSION}"
                           PCOLLECT_PLUGIN_DIRECTORY="${CMAKE_INSTALL_FULL_LIBDIR}/pcollect")

# The command links the archive: one shared library fewer to load at each start.
add_library(pcollect_static STATIC)
target_link_libraries(pcollect_static PUBLIC pcollect_objects)

add_library(pcollect SHARED)
target_link_libraries(pcollect PRIVATE pcollect_objects)
