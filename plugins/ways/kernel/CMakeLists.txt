# It needs no library, only the kernel's headers of Linux 5.12 or later.
include(CheckSymbolExists)
check_symbol_exists(BPF_CMPXCHG linux/bpf.h PCOLLECT_HAS_BPF_ATOMICS)
if(PCOLLECT_HAS_BPF_ATOMICS)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  pcollect_bundled_plugin(kernel KIND ways SOURCES ${sources} LIBRARIES pcollect_sources_shared)
endif()
