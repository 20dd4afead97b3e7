pcollect_dependency(OTLP "the otlp output" MODULES libcurl>=7.73 libprotobuf-c zlib PROGRAM protoc-c)
pcollect_needs(otlp OTLP)

pcollect_protobuf_library(pcollect_otlp_messages messages OTLP)
pcollect_bundled_plugin(otlp KIND outputs
  SOURCES names.c otlp.c protocol.c resource.c transport.c
  LIBRARIES pcollect_push pcollect_otlp_messages)
