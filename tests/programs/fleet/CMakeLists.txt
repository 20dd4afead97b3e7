foreach(preload jitter stall)
  add_library(${preload} MODULE ${preload}.c)
  target_link_libraries(${preload} PRIVATE pcollect_build ${CMAKE_DL_LIBS})
  set_target_properties(${preload} PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

if(TARGET pcollect_http AND NOT PCOLLECT_STATIC)
  add_library(later MODULE later.c)
  target_link_libraries(later PRIVATE pcollect_http)
  set_target_properties(later PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
