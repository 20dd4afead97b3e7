pcollect_dependency(REMOTE_WRITE "the remote_write output" MODULES libcurl>=7.73 libprotobuf-c
                    PROGRAM protoc-c)
pcollect_needs(remote_write REMOTE_WRITE)

pcollect_protobuf_library(pcollect_write_request request REMOTE_WRITE)
pcollect_bundled_plugin(remote_write KIND outputs
  SOURCES protocol.c remote_write.c snappy.c
  LIBRARIES pcollect_push pcollect_write_request)
