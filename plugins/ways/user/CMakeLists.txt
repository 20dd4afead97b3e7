pcollect_bundled_plugin(user KIND ways SOURCES user.c LIBRARIES pcollect_breakdown)
