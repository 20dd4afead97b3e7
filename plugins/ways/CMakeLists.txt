# A way shares private structs with the library, so each says which version it is from.
add_compile_definitions(PCOLLECT_VERSION="${PROJECT_VERSION}")
add_subdirectory(kernel)
add_subdirectory(user)
