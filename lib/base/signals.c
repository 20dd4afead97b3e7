#include "lib/base/signals.h"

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
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int result = -pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}
