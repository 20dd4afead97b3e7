# What older systems, musl and 32-bit machines need. docs/building.md has the oldest versions.

include(CheckCSourceCompiles)

# A function, so that a project that includes ours keeps its own CMAKE_REQUIRED_* settings.
function(_pcollect_check variable source)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_DEFINITIONS -D_GNU_SOURCE)
  check_c_source_compiles("${source}" ${variable})
endfunction()

# The headers in lib/compat stand in front of the system's and add what those lack. So the build
# system never decides which of the kernel's features a program can use.
_pcollect_check(PCOLLECT_HAS_RECENT_HEADERS [[
  #include <linux/bpf.h>
  #include <linux/perf_event.h>
  #include <sys/queue.h>
  #include <sys/stat.h>
  #include <sys/syscall.h>
  #include <unistd.h>
  int main(void) {
    return PERF_FORMAT_LOST + PERF_ATTR_SIZE_VER7 + PERF_PMU_TYPE_SHIFT + BPF_CMPXCHG + STATX_BTIME +
           SYS_close_range + SYS_openat2 + TEMP_FAILURE_RETRY(gettid());
  }]])
if(NOT PCOLLECT_HAS_RECENT_HEADERS)
  include_directories(BEFORE ${PROJECT_SOURCE_DIR}/lib/compat)
endif()

# glibc has its threads in a library of their own until 2.34.
target_link_libraries(pcollect_build INTERFACE -pthread)

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  target_compile_definitions(pcollect_build INTERFACE _TIME_BITS=64) # for dates after 2038
  _pcollect_check(PCOLLECT_HAS_WIDE_ATOMICS [[
    unsigned long long count;
    int main(void) { return (int)__atomic_fetch_add(&count, 1, __ATOMIC_RELAXED); }]])
  if(NOT PCOLLECT_HAS_WIDE_ATOMICS)
    target_link_libraries(pcollect_build INTERFACE -latomic)
  endif()
endif()
