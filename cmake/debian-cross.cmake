# Cross-compiles with one of Debian's gcc-TRIPLET packages:
#
#   cmake -B build-arm -DCMAKE_TOOLCHAIN_FILE=cmake/debian-cross.cmake \
#         -DPCOLLECT_TRIPLET=arm-linux-gnueabihf [-DPCOLLECT_SYSROOT=DIR]
#
# Libraries come from the installed packages of that architecture, or from those unpacked into DIR.

if(NOT PCOLLECT_TRIPLET)
  message(FATAL_ERROR "Set PCOLLECT_TRIPLET to a compiler's prefix, such as arm-linux-gnueabihf")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PCOLLECT_TRIPLET PCOLLECT_SYSROOT)

set(CMAKE_SYSTEM_NAME Linux)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${PCOLLECT_TRIPLET})
set(CMAKE_C_COMPILER ${PCOLLECT_TRIPLET}-gcc)

string(REGEX REPLACE "^i686" i386 multiarch ${PCOLLECT_TRIPLET})
set(libraries ${PCOLLECT_SYSROOT}/usr/lib/${multiarch})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig)

if(PCOLLECT_SYSROOT)
  set(ENV{PKG_CONFIG_SYSROOT_DIR} ${PCOLLECT_SYSROOT})
  set(CMAKE_FIND_ROOT_PATH ${PCOLLECT_SYSROOT} /usr/${PCOLLECT_TRIPLET})
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
  set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
  set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
  set(CMAKE_C_FLAGS_INIT "-isystem ${PCOLLECT_SYSROOT}/usr/include")
  set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${libraries}")
endif()
