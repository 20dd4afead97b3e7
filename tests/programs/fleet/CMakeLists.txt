add_library(stall MODULE stall.c)
target_link_libraries(stall PRIVATE pcollect_build)
set_target_properties(stall PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                                       LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
