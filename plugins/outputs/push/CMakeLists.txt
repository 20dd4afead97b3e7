# Pushing requests over HTTP: see protocol.h. An output links libcurl after this library, so that its
# own PCOLLECT_WITH_ switch decides whether libcurl is needed.
pkg_check_modules(PCOLLECT_CURL QUIET libcurl)
add_library(pcollect_push STATIC EXCLUDE_FROM_ALL abandon.c credentials.c endpoint.c feed.c http.c
                                                  output.c queue.c sender.c)
target_include_directories(pcollect_push SYSTEM PUBLIC ${PCOLLECT_CURL_INCLUDE_DIRS})
target_link_libraries(pcollect_push PUBLIC pcollect_series -pthread)
