/* Finding one's way in the readings of an interval. */
#ifndef LIB_BASE_READINGS_H
#define LIB_BASE_READINGS_H

#include <pcollect/readings.h>

static inline bool pc_starts_scope(const struct pcollect_counts *counts, size_t index)
{
    return index == 0 || counts->readings[index].scope != counts->readings[index - 1].scope;
}

/* The place of a reading's quantity in its group, given that of the reading before. A scope has its
 * readings in the order of the quantities, but need not have them all. */
static inline size_t pc_quantity_index(const struct pcollect_counts *counts, size_t index,
                                       size_t previous)
{
    size_t place = pc_starts_scope(counts, index) ? 0 : previous + 1;
    while (counts->group->quantities[place] != counts->readings[index].quantity)
        place++;
    return place;
}

/* True if a group's scopes are found as the run goes, so that the largest matter most. */
static inline bool pc_is_by_subject(const struct pcollect_group *group)
{
    return group->per &
           (PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM | PCOLLECT_PER_CGROUP);
}

#endif
