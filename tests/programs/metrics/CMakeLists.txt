add_library(fake_pmu MODULE fake_pmu.c)
target_link_libraries(fake_pmu PRIVATE pcollect_build ${CMAKE_DL_LIBS})
set_target_properties(fake_pmu PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                                       LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
