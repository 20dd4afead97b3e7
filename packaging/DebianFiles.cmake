# What only the package has: an ordinary install writes nothing outside its prefix.
execute_process(COMMAND install -D -m 644 ${CMAKE_CURRENT_LIST_DIR}/fleet/agent.ini
                        ${CPACK_TEMPORARY_DIRECTORY}/etc/pcollect/agent.ini)
