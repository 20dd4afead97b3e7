/*
 * What the files of this folder share.
 *
 * A *line* is a subject with the tasks that inherit its events, which are its *heirs*; the subject
 * itself is one too. An *account* says how much of one event has been credited to them.
 */
#ifndef CORE_EXITS_STATE_H
#define CORE_EXITS_STATE_H

#include "core/identity/identity.h"
#include "core/ring/drain.h"

struct pc_amount {
    uint64_t value, enabled_ns, running_ns;
};

/* One event of one heir. */
struct pc_share {
    struct pc_amount credited;
    struct pc_amount by_twin; /* the part of that which its twin counted */
    int twin;                 /* a copy of the event on this task alone, or -1 */
    bool open;                /* it may have counted something that has not been credited */
    bool blurred;             /* `credited` is not all that has been taken from its count */
    bool closed;              /* its exit record has been taken */
    bool superseded;          /* and credited, so that its twin has nothing to add */
};

struct pc_heir {
    struct pc_line *line;
    pid_t tid;
    pid_t thread, process; /* as keys: 0 unless `per` has them */
    char name[PC_COMM_SIZE];
    bool renamed, has_twins;
    unsigned checks;          /* that it has lived through */
    unsigned intervals_ended; /* that have found it ended */
    bool ended;
    struct pc_share shares[]; /* like the line's accounts */
};

/* One event of one instance. */
struct pc_account {
    struct pc_instance *instance;
    const struct pc_event *event;
    int fd;
    struct pc_amount total, credited; /* over all heirs */
    bool times_quantity;              /* it is the first of its quantity in the line */
    bool steady;                      /* no heir's credit moved while `total` was read */
    bool inexact;                     /* `credited` was last set to a total that was not read so */
    bool abandoned;       /* in this interval, an heir has been dropped with its share still open */
    struct pc_ring exits; /* its page is NULL if there was no room for one */
    struct pc_ring_cursor cursor;
};

struct pc_line {
    const struct pc_subject *subject;
    size_t open_instances;
    int anchor;                            /* see exits.c, or -1 */
    PC_VECTOR(struct pc_account) accounts; /* an instance's are together; fixed once it has heirs */
    PC_VECTOR(struct pc_heir *) heirs;
    const char *next_gap; /* the reason of one that reaches into the next interval */
};

struct pc_exits {
    struct pc_consumer consumer; /* first, so that it leads back here */
    struct pc_collection *collection;
    const struct pc_plan *plan;
    struct pc_series_table *table;
    struct pc_rings rings;
    struct pc_identity identity;
    PC_VECTOR(struct pc_line *) lines;
    struct pc_map lines_by_task, heirs; /* both by thread id */
    size_t ring_count, twin_count;
    bool started;
    bool hears_exits; /* the kernel is known to report them */
    uint64_t interval_started_ns;
    struct pc_timer check;
    struct pc_buffer piece;
    struct pc_group_read *read; /* with room for the largest kernel group */
    PC_VECTOR(struct pc_series *) unscaled;
};

/* ---- heirs.c ---- */

/* NULL if memory ran out, which has been reported. */
struct pc_heir *pc_heir_add(struct pc_exits *exits, struct pc_line *line, pid_t pid, pid_t tid);
/* The line's last heir takes its index. */
void pc_heir_drop(struct pc_exits *exits, struct pc_line *line, size_t index);
/* Takes the records of births, names and ends, and credits the counts of those that have ended. */
void pc_exits_drain(struct pc_exits *exits);

/* ---- credit.c. A NULL heir stands for one that is not known. ---- */

void pc_heir_credit(struct pc_exits *exits, struct pc_account *account, const struct pc_heir *heir,
                    struct pc_amount amount);
void pc_heir_mark(struct pc_exits *exits, const struct pc_account *account,
                  const struct pc_heir *heir, unsigned seen, const char *reason);
void pc_exits_scale(struct pc_exits *exits);

/* What `now` has beyond `before`, which is moved up to it. */
struct pc_amount pc_amount_advance(struct pc_amount *before, struct pc_amount now);
void pc_amount_add(struct pc_amount *sum, struct pc_amount more);

/* ---- living.c ---- */

void pc_heir_close_twin(struct pc_exits *exits, struct pc_share *share);
/* Gives twins to the heirs that last, where the sum alone would not tell their counts. */
void pc_exits_check(struct pc_exits *exits);
/* The same for all heirs that live, as a pause ends. What is in doubt is then left out anyway. */
void pc_exits_give_twins(struct pc_exits *exits);
/* Credits all that has been counted until now. */
void pc_exits_settle(struct pc_exits *exits);

#endif
