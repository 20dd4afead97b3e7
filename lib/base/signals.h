/* Keeping out of the way of the host's signals, whose handling is its own. */
#ifndef LIB_BASE_SIGNALS_H
#define LIB_BASE_SIGNALS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Between these, a failed write gives an error and no SIGPIPE or SIGXFSZ. `raised` may be false
 * if every write succeeded. */
void pc_hold_write_signals(sigset_t *before);
void pc_release_write_signals(const sigset_t *before, bool raised);

/* Starts a thread that takes no signal. Without `attributes`, its stack is at least 2 MiB, whatever
 * the C library's default. 0 or a negative errno. */
int pc_start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                    void *context);

#endif
