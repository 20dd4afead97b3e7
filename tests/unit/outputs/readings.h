/* One reading of every kind and status. */
#ifndef TESTS_UNIT_OUTPUTS_READINGS_H
#define TESTS_UNIT_OUTPUTS_READINGS_H

#include <pcollect/readings.h>

static const struct pcollect_quantity writes = {"writes", "", PCOLLECT_KIND_COUNTER, 1,
                                                .reason = NULL};
static const struct pcollect_quantity busy = {"busy", "ns", PCOLLECT_KIND_COUNTER, 1,
                                              .reason = NULL};
static const struct pcollect_quantity energy = {"energy", "J", PCOLLECT_KIND_COUNTER, 0.5,
                                                .reason = NULL};
static const struct pcollect_quantity heat = {"heat", "C", PCOLLECT_KIND_GAUGE, 1, .reason = NULL};
static const struct pcollect_quantity cycles = {"cycles", "", PCOLLECT_KIND_COUNTER, 1,
                                                .reason = "no PMU"};
static const struct pcollect_quantity misses = {"misses", "", PCOLLECT_KIND_COUNTER, 1,
                                                .reason = "no PMU"};
static const struct pcollect_quantity ratio = {"ratio", "", PCOLLECT_KIND_METRIC, 1,
                                               .reason = NULL};
static const struct pcollect_scope everywhere = {0};

static const struct pcollect_reading every_kind[] = {
    {&writes, &everywhere, PCOLLECT_STATUS_OK, 1e4, 2e19, 10000, UINT64_MAX, 10000, 8, 8},
    {&busy, &everywhere, PCOLLECT_STATUS_SCALED, 1e9, 1e9, 1000000000, 1000000000, 500000000, 8, 4},
    {&energy, &everywhere, PCOLLECT_STATUS_PARTIAL, 1.5, 2.5, 3, 5, 3, 8, 8},
    {&heat, &everywhere, PCOLLECT_STATUS_OK, 45, 0, 45, 0, 45, 8, 8},
    {&writes, &everywhere, PCOLLECT_STATUS_NOT_COUNTED, 0, 7, 0, 7, 0, 8, 0},
    {&cycles, &everywhere, PCOLLECT_STATUS_UNSUPPORTED, 0, 0, 0, 0, 0, 0, 0},
    {&misses, &everywhere, PCOLLECT_STATUS_UNSUPPORTED, 0, 0, 0, 0, 0, 0, 0},
    {&ratio, &everywhere, PCOLLECT_STATUS_OK, 0.00125, 0, 0, 0, 0, 0, 0}};

#endif
