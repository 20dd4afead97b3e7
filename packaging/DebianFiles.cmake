# What only the package has: an ordinary install writes nothing outside its prefix.
file(INSTALL ${CMAKE_CURRENT_LIST_DIR}/fleet/agent.ini
     DESTINATION ${CPACK_TEMPORARY_DIRECTORY}/etc/pcollect
     FILE_PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
