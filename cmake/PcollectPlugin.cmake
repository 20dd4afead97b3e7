# pcollect_add_plugin(NAME [LINKED] SOURCE...)
#
# Builds NAME.so. With LINKED it builds a static library for a host to link instead, whose entry
# point is NAME_plugin().
function(pcollect_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 plugin "LINKED" "" "")
  if(plugin_LINKED)
    add_library(${name} STATIC ${plugin_UNPARSED_ARGUMENTS})
    string(MAKE_C_IDENTIFIER ${name}_plugin entry)
    target_compile_definitions(${name} PRIVATE PCOLLECT_PLUGIN_ENTRY=${entry})
  else()
    add_library(${name} MODULE ${plugin_UNPARSED_ARGUMENTS})
    set_target_properties(${name} PROPERTIES PREFIX "")
    # A missing symbol is an error now, rather than when pcollect loads the plugin.
    target_link_options(${name} PRIVATE LINKER:--no-undefined)
  endif()
  target_link_libraries(${name} PRIVATE pcollect::headers)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
endfunction()
