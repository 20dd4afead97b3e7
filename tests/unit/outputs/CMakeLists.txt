add_library(outputs_rig STATIC rig.c breakdowns.c)
target_link_libraries(outputs_rig PUBLIC pcollect_static PkgConfig::CMOCKA)
target_compile_definitions(
  outputs_rig PRIVATE TEST_PLUGIN_DIRECTORY="${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR}")

pcollect_unit_test(escape)
pcollect_unit_test(number_format)
foreach(name rows table routes files pipes queue breakdowns sums)
  pcollect_unit_test(output_${name} LIBRARIES outputs_rig)
endforeach()
target_link_libraries(test_output_pipes PRIVATE util) # openpty, before glibc 2.34
if(TARGET pcollect_plugin_prometheus)
  pcollect_unit_test(output_series LIBRARIES outputs_rig)
endif()
target_link_options(test_output_rows PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=mmap64)

add_test(NAME comma_locale COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/comma)
set_tests_properties(comma_locale PROPERTIES FIXTURES_SETUP comma_locale)
set_tests_properties(number_format PROPERTIES FIXTURES_REQUIRED comma_locale
                                              ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
