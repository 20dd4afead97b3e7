# Serving HTTP: see http.h. The target pcollect_http exists only if libmicrohttpd does.
pcollect_dependency(MICROHTTPD "outputs that listen" MODULES libmicrohttpd>=0.9.71)
if(NOT TARGET pcollect_dependency_MICROHTTPD)
  return()
endif()

add_library(pcollect_http STATIC EXCLUDE_FROM_ALL check.c request.c server.c socket.c token.c)
target_link_libraries(pcollect_http PUBLIC pcollect_outputs_shared pcollect_dependency_MICROHTTPD)

pcollect_dependency(GNUTLS "TLS for outputs that listen" MODULES gnutls>=3.6)
if(TARGET pcollect_dependency_GNUTLS)
  target_sources(pcollect_http PRIVATE tls.c)
  target_link_libraries(pcollect_http PUBLIC pcollect_dependency_GNUTLS)
else()
  target_sources(pcollect_http PRIVATE tls_absent.c)
endif()
