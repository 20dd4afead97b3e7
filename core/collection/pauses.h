/*
 * Which of a group's quantities are paused, and for how long they have been.
 *
 * It is the consumer that makes a pause exact: it leaves out what happens from one call of its
 * `pausing` to the next. Events on whole CPUs and cgroups also *rest* while all of the group is
 * paused, which only saves their cost. Events on tasks run on. Enabling a command's would enable
 * the originals on pcollect's own thread too, and the kernel can miss a child that is being forked.
 */
#ifndef CORE_COLLECTION_PAUSES_H
#define CORE_COLLECTION_PAUSES_H

#include "core/collection/collection.h"

struct pc_pause {
    bool lasts;
    uint64_t ns; /* in this interval; for a quantity, only while others were not paused */
};

struct pc_pauses {
    struct pc_pause whole;
    uint64_t timed_ns;            /* the moment up to which each `ns` has been added up */
    bool *chosen;                 /* by quantity: what the next pc_collection_pause is for */
    struct pc_pause quantities[]; /* like the plan's */
};

static inline bool pc_collection_is_paused(const struct pc_collection *collection)
{
    return collection->pauses && collection->pauses->whole.lasts;
}

static inline bool pc_quantity_is_paused(const struct pc_collection *collection, size_t quantity)
{
    return collection->pauses && collection->pauses->quantities[quantity].lasts;
}

/* Gives the collection its `pauses`, unless it has them. Returns 0 or -ENOMEM. */
int pc_pauses_prepare(struct pc_collection *collection);

/* Pauses or resumes the chosen quantities. An instance that cannot be woken has a gap. */
void pc_collection_pause(struct pc_collection *collection, bool paused);

/* For an instance that has just been enabled: lets it rest if the whole group is paused. */
void pc_instance_join_pause(struct pc_collection *collection, const struct pc_subject *subject,
                            struct pc_instance *instance);
/* The same for all instances, or wakes them. */
void pc_collection_set_resting(struct pc_collection *collection, bool resting);

/*
 * A task that forks while its inherited event is being enabled can give the child a copy that stays
 * disabled. The kernel may then swap the two copies, and the task itself counts nothing any more.
 * So before the run, such events are opened enabled, and the consumer is paused for this *head
 * start*. It is no pause of the user's, and leaves those as they are. Returns 0 or -ENOMEM.
 */
int pc_collection_begin_head_start(struct pc_collection *collection);
/* Once the collection and its consumer have started. */
void pc_collection_end_head_start(struct pc_collection *collection);

/* Adds up the paused time until `now_ns` or the latest change, and returns the later of the two. */
uint64_t pc_pauses_add_time(struct pc_collection *collection, uint64_t now_ns);
void pc_pauses_begin_interval(struct pc_collection *collection, uint64_t now_ns);

#endif
