/* The mount calls of Linux 5.2. */
#if __has_include_next(<linux/mount.h>)
#include_next <linux/mount.h>
#endif

#ifndef FSOPEN_CLOEXEC
#define FSOPEN_CLOEXEC 1
#define FSMOUNT_CLOEXEC 1
#define FSCONFIG_CMD_CREATE 6
#endif
