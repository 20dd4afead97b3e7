/* System calls from Linux 5.1 on. Each has one number everywhere, after an offset on two
 * architectures. */
#include_next <sys/syscall.h>

#if defined(__mips__)
#define PC_NEW_SYSCALL(number) (SYS_read - SYS_read % 1000 + (number))
#elif defined(__alpha__)
#define PC_NEW_SYSCALL(number) (110 + (number))
#else
#define PC_NEW_SYSCALL(number) (number)
#endif

#ifndef SYS_fsopen
#define SYS_fsopen PC_NEW_SYSCALL(430)
#define SYS_fsconfig PC_NEW_SYSCALL(431)
#define SYS_fsmount PC_NEW_SYSCALL(432)
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open PC_NEW_SYSCALL(434)
#endif
#ifndef SYS_close_range
#define SYS_close_range PC_NEW_SYSCALL(436)
#endif
#ifndef SYS_openat2
#define SYS_openat2 PC_NEW_SYSCALL(437)
#endif
