/* Intervals that no machine gives on demand. */
#ifndef TESTS_UNIT_FLEET_MADE_COUNTS_H
#define TESTS_UNIT_FLEET_MADE_COUNTS_H

#include <pcollect/readings.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const struct pcollect_quantity cycles = {"cycles", "", PCOLLECT_KIND_COUNTER, 1,
                                                .reason = NULL};
static const struct pcollect_scope cpus[] = {{PCOLLECT_PER_CPU, .cpu = 0},
                                             {PCOLLECT_PER_CPU, .cpu = 1}};

static inline struct pcollect_counts made_counts(const struct pcollect_reading *readings,
                                                 size_t count, uint64_t layout)
{
    static const struct pcollect_group group = {.name = "g"};
    return (struct pcollect_counts){
        .group = &group, .readings = readings, .reading_count = count, .layout = layout};
}

#endif
