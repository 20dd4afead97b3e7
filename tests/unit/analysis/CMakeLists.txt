pcollect_unit_test(order)
if(TARGET pcollect_analysis)
  pcollect_unit_test(address_spaces LIBRARIES pcollect_analysis)
  pcollect_unit_test(live_memory LIBRARIES pcollect_analysis)
  pcollect_unit_test(kernel_symbols LIBRARIES pcollect_analysis)
    target_compile_options(test_kernel_symbols PRIVATE -g)
  target_link_options(test_kernel_symbols PRIVATE LINKER:--build-id,--no-gc-sections)

  # For tests/integration/test_analysis_library.py.
  add_executable(analysis_faults analysis_faults.c ../../programs/embed/allocator.c)
  target_link_libraries(analysis_faults PRIVATE pcollect_analysis pcollect_static ${CMAKE_DL_LIBS})
  target_compile_definitions(analysis_faults
                             PRIVATE PLUGINS="${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR}")
endif()
