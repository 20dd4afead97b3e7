# Cross-compiles for arm64 with Debian's gcc-aarch64-linux-gnu:
#
#   cmake -B build-arm64 -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64-linux-gnu.cmake [-DPCOLLECT_SYSROOT=DIR]
#
# Libraries come from the installed :arm64 packages, or from those unpacked into DIR.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

set(libraries ${PCOLLECT_SYSROOT}/usr/lib/aarch64-linux-gnu)
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)

if(PCOLLECT_SYSROOT)
  list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PCOLLECT_SYSROOT)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${PCOLLECT_SYSROOT})
  set(CMAKE_FIND_ROOT_PATH ${PCOLLECT_SYSROOT} /usr/aarch64-linux-gnu)
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
  set(CMAKE_C_FLAGS_INIT "-isystem ${PCOLLECT_SYSROOT}/usr/include")
  set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${libraries}")
endif()
