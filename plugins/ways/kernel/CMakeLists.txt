file(GLOB sources CONFIGURE_DEPENDS *.c)
pcollect_bundled_plugin(kernel KIND ways SOURCES ${sources} LIBRARIES pcollect_sources_shared)
