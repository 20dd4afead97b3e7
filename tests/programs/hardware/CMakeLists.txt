add_library(mock_pmu MODULE mock_pmu.c)
target_link_libraries(mock_pmu PRIVATE pcollect_build ${CMAKE_DL_LIBS})
set_target_properties(mock_pmu PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                                       LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
