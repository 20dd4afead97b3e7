# Cross-compiles for arm64 with Debian's gcc-aarch64-linux-gnu. See debian-cross.cmake.
set(PCOLLECT_TRIPLET aarch64-linux-gnu)
include(${CMAKE_CURRENT_LIST_DIR}/debian-cross.cmake)
