/* Came with Linux 5.6. */
#if __has_include_next(<linux/openat2.h>)
#include_next <linux/openat2.h>
#elif !defined(RESOLVE_IN_ROOT)
#include <linux/types.h>

struct open_how {
    __u64 flags, mode, resolve;
};

#define RESOLVE_NO_XDEV 0x01
#define RESOLVE_NO_MAGICLINKS 0x02
#define RESOLVE_NO_SYMLINKS 0x04
#define RESOLVE_BENEATH 0x08
#define RESOLVE_IN_ROOT 0x10
#endif
