/* The engine's one epoll descriptor, with timers on the monotonic clock. */
#ifndef CORE_CONTEXT_LOOP_H
#define CORE_CONTEXT_LOOP_H

#include "lib/base/vector.h"

#include <pcollect/plugin.h>

struct pc_watch {
    pcollect_ready_fn *ready; /* NULL: not watched */
    void *context;
};

/* Set `fire` and `context`, and zero the rest. Cancel it before its memory goes. */
struct pc_timer {
    void (*fire)(void *context, uint64_t now_ns);
    void *context;
    uint64_t due_ns;               /* 0: not set */
    struct pc_timer *next, **link; /* `link` is what points to it */
};

/* Runs after each dispatch. Set `run` and `context`. Remove it before its memory goes. */
struct pc_chore {
    void (*run)(void *context);
    void *context;
    struct pc_chore *next;
};

struct pc_loop {
    int epoll_fd, timer_fd;
    PC_VECTOR(struct pc_watch) watches; /* indexed by descriptor */
    struct pc_timer *timers;            /* soonest first */
    struct pc_timer *last_set;          /* or NULL */
    struct pc_chore *chores;
    uint64_t armed_ns;
    uint64_t firing_ns; /* 0, or while timers fire: one that is set to this fires after those due */
};

/* Failures are negative errnos. Call pc_loop_close even after pc_loop_open fails. */
int pc_loop_open(struct pc_loop *loop);
void pc_loop_close(struct pc_loop *loop);

/* Watching again replaces. A callback may watch and unwatch anything, and must bear being called
 * when there is nothing to do. */
int pc_loop_watch(struct pc_loop *loop, int fd, uint32_t events, pcollect_ready_fn *ready,
                  void *context);
void pc_loop_unwatch(struct pc_loop *loop, int fd);

/* Fires once at `due_ns`; 0 cancels. */
void pc_loop_set_timer(struct pc_loop *loop, struct pc_timer *timer, uint64_t due_ns);

/* A chore must not add or remove any. */
void pc_loop_add_chore(struct pc_loop *loop, struct pc_chore *chore);
void pc_loop_remove_chore(struct pc_loop *loop, struct pc_chore *chore);

int pc_loop_dispatch(struct pc_loop *loop, int timeout_ms);

#endif
