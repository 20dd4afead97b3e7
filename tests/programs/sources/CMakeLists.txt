# At a fixed address, so that a test can watch its variable. No sanitizer: it would add calls.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "-Wall;-Wextra" LINK_OPTIONS "")
add_executable(probed probed.c namesake.c)
target_link_options(probed PRIVATE -no-pie)

# Static, so that the loader opens no file.
add_executable(cold_open cold_open.c)
target_link_options(cold_open PRIVATE -static)
