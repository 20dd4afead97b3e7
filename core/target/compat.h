/*
 * The 32-bit processes in a target, whose system calls the syscalls:* tracepoints pass over.
 *
 * Each exec maps the vDSO, and only a 32-bit program gets it below 4 GiB. So the records of maps
 * tell of them without a further tracepoint, which would be slow to close.
 */
#ifndef CORE_TARGET_COMPAT_H
#define CORE_TARGET_COMPAT_H

#include "core/collection/collection.h"
#include "core/target/family.h"

/* A zeroed one is empty. Throughout, a NULL family stands for every process. */
struct pc_compat {
    struct pc_map by_pid;
    PC_VECTOR(struct pc_compat_process *) processes;
    uint64_t seen_ns; /* when the target was last known to have one */
    bool stale;       /* records were lost or memory ran out, so the list may lack some */
};

void pc_compat_free(struct pc_compat *compat);

/* Finds those that run already. Returns how many processes could not be examined. */
size_t pc_compat_scan(struct pc_compat *compat, const struct pc_family *family);

/* Takes the records in time order, each after the family has. */
void pc_compat_take(struct pc_compat *compat, const struct pc_family *family,
                    const struct perf_event_header *record);

/* Whether the collection's target has had one after that time. Take the records so far first. */
bool pc_compat_was_present(struct pc_compat *compat, const struct pc_collection *collection,
                           uint64_t since_ns);

#endif
