#include "lib/base/signals.h"

enum { SMALLEST_DEFAULT_STACK = 2 << 20 }; /* musl gives only 128 KiB */

static sigset_t write_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    return signals;
}

void pc_hold_write_signals(sigset_t *before)
{
    sigset_t signals = write_signals();
    pthread_sigmask(SIG_BLOCK, &signals, before);
}

void pc_release_write_signals(const sigset_t *before, bool raised)
{
    sigset_t signals = write_signals();
    if (raised)
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

int pc_start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                    void *context)
{
    pthread_attr_t defaults;
    size_t stack_size = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &stack_size);
    if (stack_size < SMALLEST_DEFAULT_STACK)
        pthread_attr_setstacksize(&defaults, SMALLEST_DEFAULT_STACK);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = -pthread_create(thread, attributes ?: &defaults, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&defaults);
    return result;
}
