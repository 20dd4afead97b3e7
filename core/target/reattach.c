/*
 * A child that is born after its parent was attached to inherits the events, and one that was born
 * before needs its own. For one that is born meanwhile that is unknown. The parent's events are
 * then closed, which removes any copies, and it is attached to again.
 */
#include "core/target/reattach.h"

#include "core/collection/gaps.h"
#include "core/target/attach.h"
#include "lib/base/clock.h"

#include <errno.h>

#define TIMEOUT_NS (2 * PC_SECOND)

static struct pc_relative *first_unattached(const struct pc_family *family)
{
    for (size_t i = 0; i < family->members.count; i++)
        if (family->members.items[i]->attachment == PC_UNATTACHED)
            return family->members.items[i];
    return NULL;
}

/* Ends the attach to one process. False if it had a child meanwhile, and `insist` is not set. */
static bool conclude(struct pc_family *family, pid_t pid, bool insist)
{
    bool certain = true;
    for (size_t i = 0; i < family->members.count; i++)
        certain &= family->members.items[i]->attachment != PC_ATTACHING ||
                   family->members.items[i]->pid == pid;
    family->incomplete |= insist && !certain;
    for (size_t i = 0; i < family->members.count; i++)
        if (family->members.items[i]->attachment == PC_ATTACHING)
            family->members.items[i]->attachment = certain || insist ? PC_ATTACHED : PC_UNATTACHED;
    return certain || insist;
}

int pc_attach_family(struct pc_collection *collection, struct pc_family_watch *watch,
                     struct pcollect_error *error)
{
    struct pc_family *family = &watch->family;
    uint64_t started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    pc_family_watch_drain(watch);
    for (struct pc_relative *member; (member = first_unattached(family));) {
        pid_t pid = member->pid;
        size_t before = collection->subjects.count;
        member->attachment = PC_ATTACHING;
        int result = pc_attach_process(collection, pid, error);
        if (result < 0 && result != -ESRCH && result != -EACCES)
            return result;
        family->incomplete |= result == -EACCES; /* it has become another user's */
        pc_family_watch_drain(watch);
        if (conclude(family, pid, pc_clock_ns(CLOCK_MONOTONIC) - started_ns > TIMEOUT_NS))
            continue;
        while (collection->subjects.count > before)
            pc_collection_remove(collection, collection->subjects.items[before]);
    }
    for (size_t i = 0; family->incomplete && i < collection->subjects.count; i++)
        pc_gap_begin(collection, collection->subjects.items[i], NULL, started_ns,
                     "after a reload, not every child of the process could be attached to again");
    return 0;
}
