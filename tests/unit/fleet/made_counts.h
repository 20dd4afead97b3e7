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

/* The group has the quantities of the first scope. It and the details last until the next call. */
static inline struct pcollect_counts made_counts(const struct pcollect_reading *readings,
                                                 size_t count, uint64_t layout)
{
    enum { MOST = 4 };
    static const struct pcollect_histogram empty;
    static struct {
        struct pcollect_group group;
        const struct pcollect_quantity *quantities[MOST];
        struct pcollect_detail details[MOST];
        const struct pcollect_detail *detail_list[MOST];
        uint64_t gaps[MOST];
    } made;
    assert_true(count <= MOST);
    made.group = (struct pcollect_group){.name = "g", .quantities = made.quantities};
    for (size_t i = 0; i < count; i++) {
        if (readings[i].scope == readings[0].scope)
            made.quantities[made.group.quantity_count++] = readings[i].quantity;
        made.details[i] = (struct pcollect_detail){.count.low = readings[i].count,
                                                   .total.low = readings[i].total_count};
        if (readings[i].quantity->flags & PCOLLECT_QUANTITY_HISTOGRAM)
            made.details[i].histogram = made.details[i].total_histogram = &empty;
        made.detail_list[i] = &made.details[i];
    }
    return (struct pcollect_counts){.group = &made.group,
                                    .readings = readings,
                                    .reading_count = count,
                                    .layout = layout,
                                    .details = made.detail_list,
                                    .gaps = made.gaps};
}

#endif
