pcollect_dependency(REMOTE_WRITE "the remote_write output" MODULES libcurl>=7.73 libprotobuf-c
                    PROGRAM protoc-c)
pcollect_needs(remote_write REMOTE_WRITE)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/request.pb-c)
add_custom_command(
  OUTPUT ${generated}.c ${generated}.h
  COMMAND ${PCOLLECT_REMOTE_WRITE_PROGRAM} --c_out=${CMAKE_CURRENT_BINARY_DIR} request.proto
  DEPENDS request.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_library(pcollect_write_request STATIC ${generated}.c)
target_include_directories(pcollect_write_request SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(pcollect_write_request PUBLIC pcollect_dependency_REMOTE_WRITE)

pcollect_bundled_plugin(remote_write KIND outputs
  SOURCES feed.c protocol.c remote_write.c snappy.c
  LIBRARIES pcollect_push pcollect_series pcollect_write_request)
