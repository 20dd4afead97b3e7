/* musl has statx from 1.2.5 on. */
#include_next <sys/stat.h>

#ifndef STATX_BTIME
#include <linux/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define statx(...) ((int)syscall(SYS_statx, __VA_ARGS__))
#endif
