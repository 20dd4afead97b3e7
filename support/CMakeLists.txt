# Small utilities that the core, the plugins and the command each link a private copy of.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(pcollect_support STATIC ${sources})
target_link_libraries(pcollect_support PUBLIC pcollect_build)
pcollect_keep_small(pcollect_support buffer.c capture.c escape.c format.c map.c
                    order.c record.c sample_json.c tally.c tracefmt.c)
