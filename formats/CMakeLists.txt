# The table, CSV and JSON Lines. They are outputs like any plugin's, but are linked into the library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(pcollect_formats STATIC ${sources})
target_link_libraries(pcollect_formats PUBLIC pcollect_support)
pcollect_keep_small(pcollect_formats cells.c rows.c)
