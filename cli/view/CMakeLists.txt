# pcollect-view has `report`, `diff` and `top`. pcollect runs it, and so never loads its libraries.
pcollect_dependency(VIEW "report and top" MODULES ncursesw)
pcollect_needs(view VIEW DWARF IBERTY)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/export)
set_source_files_properties(
  export/page.c PROPERTIES COMPILE_DEFINITIONS PAGE_DIRECTORY="${exports}" OBJECT_DEPENDS
                           "${exports}/page.html;${exports}/page.css;${exports}/page.js;${exports}/page_diff.js")

file(GLOB sources CONFIGURE_DEPENDS */*.c)
# Only its headers are used: `report --samples` loads the library when it meets a tracepoint.
pcollect_dependency(TRACEEVENT "tracepoints as the kernel prints them" MODULES libtraceevent)
if(TARGET pcollect_dependency_TRACEEVENT)
  list(FILTER sources EXCLUDE REGEX "/without_trace_text.c$")
  get_target_property(headers pcollect_dependency_TRACEEVENT INTERFACE_INCLUDE_DIRECTORIES)
else()
  list(FILTER sources EXCLUDE REGEX "/trace_text.c$")
endif()
pcollect_dependency(CJSON "JSON event tables, and diff of JSON Lines" MODULES libcjson)
if(TARGET pcollect_dependency_CJSON)
  list(FILTER sources EXCLUDE REGEX "/without_json_rows.c$")
else()
  list(FILTER sources EXCLUDE REGEX "/json_rows.c$")
endif()
add_library(pcollect_viewer STATIC ${sources})
if(headers)
  target_include_directories(pcollect_viewer SYSTEM PRIVATE ${headers})
endif()
target_link_libraries(pcollect_viewer PUBLIC pcollect_cli pcollect_analysis pcollect_dependency_VIEW
                                             pcollect_statistics $<TARGET_NAME_IF_EXISTS:pcollect_dependency_CJSON>
                                             m ${CMAKE_DL_LIBS})

add_executable(pcollect_view main.c)
target_link_libraries(pcollect_view PRIVATE pcollect_viewer)
set_target_properties(
  pcollect_view PROPERTIES OUTPUT_NAME pcollect-view RUNTIME_OUTPUT_DIRECTORY
                                                     ${PROJECT_BINARY_DIR}/${PCOLLECT_PLUGIN_DIR})
pcollect_install(command TARGETS pcollect_view DESTINATION ${PCOLLECT_PLUGIN_DIR})
