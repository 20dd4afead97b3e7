/* The metrics that need no vendor's tables. This file has those that are alike on all CPUs. */
#include "plugins/metrics/offer.h"

/* The sets detail, detail2 and detail3 are what stat -d, -dd and -ddd add. */
static const struct {
    const char *name, *expression, *unit, *sets, *description;
} general[] = {
    {"ipc", "instructions / cycles", "", "", "Instructions per cycle"},
    {"cache_miss_ratio", "100 * cache-misses / cache-references", "%", "caches",
     "Cache references that miss: in the last level on Intel, the second on AMD, the first on Arm"},
    {"l1d_misses_per_1000_instructions", "1000 * L1-dcache-load-misses / instructions", "",
     "caches", "Loads that miss the first-level data cache, per 1000 instructions"},
    {"dtlb_misses_per_1000_instructions", "1000 * dTLB-load-misses / instructions", "", "caches",
     "Loads that miss the data TLB, per 1000 instructions"},
    {"l1d_miss_ratio", "100 * L1-dcache-load-misses / L1-dcache-loads", "%", "detail",
     "Loads that miss the first-level data cache"},
    {"llc_miss_ratio", "100 * LLC-load-misses / LLC-loads", "%", "detail",
     "Loads from the last-level cache that miss it"},
    {"l1i_misses_per_1000_instructions", "1000 * L1-icache-load-misses / instructions", "",
     "detail2", "Fetches that miss the first-level instruction cache, per 1000 instructions"},
    {"dtlb_miss_ratio", "100 * dTLB-load-misses / dTLB-loads", "%", "detail2",
     "Loads that miss the data TLB"},
    {"itlb_misses_per_1000_instructions", "1000 * iTLB-load-misses / instructions", "", "detail2",
     "Fetches that miss the instruction TLB, per 1000 instructions"},
    {"l1d_prefetch_miss_ratio", "100 * L1-dcache-prefetch-misses / L1-dcache-prefetches", "%",
     "detail3", "Prefetches that miss the first-level data cache"},
    {"average_frequency", "cycles / cpu-clock", "GHz", "frequency",
     "Cycles per nanosecond watched, which time in idle lowers"},
};

static void offer_general(struct pc_offering *offering)
{
    for (size_t i = 0; i < PC_COUNT(general); i++)
        pc_offer_metric(offering, (struct pcollect_metric){.name = general[i].name,
                                                           .expression = general[i].expression,
                                                           .unit = general[i].unit,
                                                           .sets = general[i].sets,
                                                           .description = general[i].description});
}

/* On Arm, Linux 6.1 has no generic branch-instructions, and its branch-misses include branches that
 * were never retired. */
static void offer_branches(struct pc_offering *offering)
{
    bool arm = pc_offering_has(offering, NULL, "br_retired") &&
               pc_offering_has(offering, NULL, "br_mis_pred_retired");
    const char *misses = arm ? "br_mis_pred_retired" : "branch-misses";
    pc_offer_metric(offering,
                    (struct pcollect_metric){
                        .name = "branch_miss_ratio",
                        .expression = pc_offering_text(offering, "100 * %s / %s", misses,
                                                       arm ? "br_retired" : "branch-instructions"),
                        .unit = "%",
                        .sets = "branches",
                        .description = "Branches that were mispredicted"});
    pc_offer_metric(
        offering, (struct pcollect_metric){
                      .name = "branch_misses_per_1000_instructions",
                      .expression = pc_offering_text(offering, "1000 * %s / instructions", misses),
                      .sets = "branches",
                      .description = "Mispredicted branches, per 1000 instructions"});
}

/* Both counters stand still in idle, and mperf otherwise ticks with the time-stamp counter. */
static void offer_busy_frequency(struct pc_offering *offering)
{
    bool has =
        pc_offering_has(offering, "msr", "aperf") && pc_offering_has(offering, "msr", "mperf");
    pc_offer_metric(
        offering,
        (struct pcollect_metric){
            .name = "busy_frequency",
            .expression = has ? "'msr/aperf/' / 'msr/mperf/' * #system_tsc_freq / 1e9" : NULL,
            .unit = "GHz",
            .sets = "frequency",
            .description = "The clock rate while not idle",
            .reason = "this machine does not show the aperf and mperf counters of x86"});
}

static int offer_all(void *state, struct pcollect_metric_sink *sink)
{
    struct pc_offering offering = {.pmus = state, .sink = sink};
    offering.result = pc_read_cpu_model(state, offering.cpu);
    offer_general(&offering);
    offer_branches(&offering);
    offer_busy_frequency(&offering);
    pc_offer_topdown(&offering);
    pc_offer_memory_bandwidth(&offering);
    pc_offer_power(&offering);
    return pc_pmus_result(state, offering.result);
}

static const struct pcollect_source source = {
    .size = sizeof(source),
    .create = pc_pmus_create,
    .destroy = pc_pmus_destroy,
    .metrics = offer_all,
};

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof(plugin),
    .name = "metrics",
    .description = "the metrics that need no tables",
    .source = &source,
};

PCOLLECT_PLUGIN(plugin)
