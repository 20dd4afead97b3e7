/* Syscall user dispatch turns each call into a signal, which is far quicker than a tracer. */
#include "tests/programs/embed/calls.h"

#include "tests/programs/embed/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef PR_SET_SYSCALL_USER_DISPATCH /* in headers from Linux 5.11 on */
#define PR_SET_SYSCALL_USER_DISPATCH 59
#define PR_SYS_DISPATCH_ON 1
#define SYSCALL_DISPATCH_FILTER_ALLOW 0
#define SYSCALL_DISPATCH_FILTER_BLOCK 1
#endif

static volatile char selector = SYSCALL_DISPATCH_FILTER_ALLOW;
static volatile long countdown, failed = -1;

long failed_call(void)
{
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    return failed;
}

#if defined(__x86_64__)

enum { RESTORER_BYTES = 16 };

/* Calls that cannot fail, that free their resource even if they do, or that are the allocator's. */
static bool is_spared(long number, const greg_t *registers)
{
    static const long spared[] = {SYS_close,   SYS_munmap,  SYS_brk,          SYS_futex,
                                  SYS_getpid,  SYS_gettid,  SYS_getppid,      SYS_geteuid,
                                  SYS_getuid,  SYS_getegid, SYS_getgid,       SYS_uname,
                                  SYS_madvise, SYS_umask,   SYS_clock_gettime};
    for (size_t i = 0; i < sizeof(spared) / sizeof(spared[0]); i++)
        if (number == spared[i])
            return true;
    return (number == SYS_mmap && (registers[REG_R10] & MAP_ANONYMOUS)) ||
           (number == SYS_epoll_ctl && registers[REG_RSI] == EPOLL_CTL_DEL);
}

static void on_call(int signal, siginfo_t *call, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    long number = call->si_syscall;
    int saved_errno = errno;
    (void)signal;
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    if (number != SYS_rt_sigprocmask && !is_spared(number, registers) && countdown-- == 0) {
        failed = number;
        registers[REG_RAX] = -EIO;
        return;
    }
    /* A change of the signal mask ends with this handler, which does no harm. */
    long result = syscall(number, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                          registers[REG_R10], registers[REG_R8], registers[REG_R9]);
    registers[REG_RAX] = result == -1 ? -errno : result;
    errno = saved_errno;
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
}

/* A thread cannot be started from a signal handler, so the whole of this counts as one call. */
__attribute__((visibility("default"))) int pthread_create(pthread_t *newthread,
                                                          const pthread_attr_t *attr,
                                                          void *(*start_routine)(void *), void *arg)
{
    char selected = selector;
    if (selected == SYSCALL_DISPATCH_FILTER_BLOCK && countdown-- == 0) {
        failed = SYS_clone;
        return EAGAIN;
    }
    selector = SYSCALL_DISPATCH_FILTER_ALLOW;
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    count_allocations(false); /* glibc keeps some with the stacks that it caches */
    int result = real(newthread, attr, start_routine, arg);
    count_allocations(true);
    selector = selected;
    return result;
}

bool fail_call_after(long successes)
{
    struct sigaction action = {.sa_sigaction = on_call, .sa_flags = SA_SIGINFO | SA_NODEFER};
    struct {
        void *handler;
        unsigned long flags;
        void *restorer;
        unsigned long mask;
    } installed;
    countdown = successes;
    /* The return from the handler is the one call that is never trapped. */
    if (sigaction(SIGSYS, &action, NULL) < 0 ||
        syscall(SYS_rt_sigaction, SIGSYS, NULL, &installed, sizeof(installed.mask)) < 0 ||
        prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, installed.restorer, RESTORER_BYTES,
              &selector) < 0)
        return false;
    selector = SYSCALL_DISPATCH_FILTER_BLOCK;
    return true;
}

#else

bool fail_call_after(long successes)
{
    countdown = successes;
    return false;
}

#endif
