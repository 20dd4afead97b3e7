# What several event sources need. Each links only the parts that it calls.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(pcollect_sources_shared STATIC ${sources})
target_link_libraries(pcollect_sources_shared PUBLIC pcollect_recording)
