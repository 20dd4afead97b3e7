/* Where a span's open starts are kept. */
#ifndef PLUGINS_WAYS_KERNEL_STARTS_H
#define PLUGINS_WAYS_KERNEL_STARTS_H

#include "plugins/ways/kernel/program.h"

/* The newest start of one match. A cell's key follows it, of which it fills in its own parts. */
struct pc_start {
    uint64_t slot_owner; /* the match, in a slot; 0 in the map */
    uint64_t depth;      /* the open starts of that match, with this one; may be 0 */
    uint64_t time_ns;    /* 0 if it was lost, or PC_UNCOUNTED */
};

#define OF_START(member) ((int)offsetof(struct pc_start, member))

enum { PC_START_KEY = sizeof(struct pc_start), PC_UNCOUNTED = 1 };

int pc_starts_make(struct pc_kernel_job *state);
/* While the job is off: forgets all starts, and visits those that were open unless `visit` is NULL.
 */
void pc_starts_clear(struct pc_kernel_job *state,
                     void (*visit)(struct pc_kernel_job *state, const struct pc_start *start));

/* These work on the match at PC_AT_MATCH, and may destroy the key at PC_AT_KEY. */

/* START becomes the match's start. With `create`, going to `none` is a loss. */
void pc_emit_find_start(struct pc_program *program, bool create, pc_label none);
/* In a span that nests: puts the newest start aside, so that another can take its place. */
void pc_emit_push(struct pc_program *program);
/* Takes the newest start off, after which START must not be used. */
void pc_emit_pop(struct pc_program *program);
/* Frees all that the match holds. It destroys VALUE. */
void pc_emit_release(struct pc_program *program);

/* Around all use of a start, for matches that several CPUs can have at once. Going to `contended`
 * is a loss. Locking destroys VALUE. */
void pc_emit_lock_match(struct pc_program *program, pc_label contended);
void pc_emit_unlock_match(struct pc_program *program);

#endif
