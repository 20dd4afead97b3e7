/*
 * Top-down, level 1: what became of each slot in which the core could have started an operation.
 * The formulas are those of Intel's TMA tables, AMD's pipeline utilization analysis and Arm's
 * telemetry specifications.
 */
#include "plugins/metrics/offer.h"

#include "lib/base/number.h"

enum category { RETIRING, BAD_SPECULATION, FRONTEND, BACKEND, SMT_CONTENTION, CATEGORIES };

/* For one kind of core. Each formula gives a fraction of 1, and may name the others. */
struct model {
    const char *formulas[CATEGORIES];
    const unsigned *thresholds; /* in percent, by category, where the vendor publishes them */
};

/* One core PMU, while its model is made. */
struct core {
    struct pc_offering *offering;
    const char *pmu;
    const char *generation; /* Intel's driver names it */
};

#define TEXT(...) pc_offering_text(core->offering, __VA_ARGS__)

static const char *event(const struct core *core, const char *name, const char *terms)
{
    return TEXT("'%s/%s,name=%s/'", core->pmu, terms, name);
}

static bool has_event(const struct core *core, const char *name)
{
    return pc_pmu_find_event(core->offering->pmus, core->pmu, name);
}

static bool is_one_of(const struct core *core, const char *generations)
{
    return pc_is_among(core->generation, strlen(core->generation), generations, ' ');
}

/* ---- Intel ---- */

static const unsigned big_core_thresholds[] = {70, 15, 15, 20};
static const unsigned small_core_thresholds[] = {75, 15, 20, 10};

/* A core's two threads share its four slots. Unless whole cores are counted, a thread's share is
 * estimated from how long it ran alone. */
static struct model skylake(const struct core *core)
{
    const char *slots = TEXT(
        "(4 * (cycles if #smt_on == 0 else %s / 2 if #core_wide else cycles / 2 * (1 + %s / %s)))",
        event(core, "cpu_clk_unhalted.thread_any", "event=0x3c,any=1"),
        event(core, "cpu_clk_unhalted.one_thread_active", "event=0x3c,umask=0x02"),
        event(core, "cpu_clk_unhalted.ref_xclk", "event=0x3c,umask=0x01"));
    const char *retired = event(core, "uops_retired.retire_slots", "event=0xc2,umask=0x02");
    const char *used =
        TEXT("(%s + 4 * (%s / 2 if #smt_on else %s))",
             event(core, "uops_issued.any", "event=0x0e,umask=0x01"),
             event(core, "int_misc.recovery_cycles_any", "event=0x0d,umask=0x01,any=1"),
             event(core, "int_misc.recovery_cycles", "event=0x0d,umask=0x01"));
    const char *undelivered = event(core, "idq_uops_not_delivered.core", "event=0x9c,umask=0x01");
    return (struct model){{[RETIRING] = TEXT("%s / %s", retired, slots),
                           [BAD_SPECULATION] = TEXT("(%s - %s) / %s", used, retired, slots),
                           [FRONTEND] = TEXT("%s / %s", undelivered, slots),
                           [BACKEND] = TEXT("1 - frontend_bound - %s / %s", used, slots)},
                          big_core_thresholds};
}

/* The parts can only be counted beside slots, so the formula names that too. */
static const char *part_of_slots(const struct core *core, const char *part)
{
    return TEXT("topdown-%s / (topdown-retiring + topdown-bad-spec + topdown-fe-bound + "
                "topdown-be-bound + 0 * slots)",
                part);
}

/* From Ice Lake on, the core divides its slots itself. Up to Redwood Cove that needs correcting. */
static struct model divided_slots(const struct core *core)
{
    struct model model = {{[RETIRING] = part_of_slots(core, "retiring"),
                           [BAD_SPECULATION] = part_of_slots(core, "bad-spec"),
                           [FRONTEND] = part_of_slots(core, "fe-bound"),
                           [BACKEND] = part_of_slots(core, "be-bound")},
                          big_core_thresholds};
    bool ice_lake = is_one_of(core, "icelake");
    if (!ice_lake &&
        !is_one_of(core, "sapphire_rapids granite_rapids alderlake_hybrid meteorlake_hybrid"))
        return model;
    model.formulas[FRONTEND] =
        TEXT("%s - %s / slots", model.formulas[FRONTEND],
             event(core, "int_misc.uop_dropping",
                   ice_lake ? "event=0x0d,umask=0x10" : "event=0xad,umask=0x10"));
    if (ice_lake)
        model.formulas[BACKEND] =
            TEXT("%s + 5 * %s / slots", model.formulas[BACKEND],
                 event(core, "int_misc.clears_count", "event=0x0d,umask=0x01,cmask=1,edge=1"));
    model.formulas[BAD_SPECULATION] = "max(1 - (frontend_bound + backend_bound + retiring), 0)";
    return model;
}

static const struct small_core {
    const char *generations;
    unsigned width;       /* 0: not known, so the slots are taken to be the sum of the four */
    const char *terms[4]; /* by category; with none for bad speculation, that is what is left */
} small_cores[] = {
    {"Tremont", 4, {"event=0xc2", "event=0x73,umask=0x06", "event=0x71", "event=0x74"}},
    {"gracemont alderlake_hybrid", 5, {"event=0xc2", NULL, "event=0x71", "event=0x74"}},
    {"crestmont meteorlake_hybrid", 6, {"event=0x72", "event=0x73", "event=0x71", "event=0x74"}},
    {"lunarlake_hybrid arrowlake_h_hybrid",
     8,
     {"event=0xc2,umask=0x02", "event=0x73", "event=0x9c,umask=0x01", "event=0xa4,umask=0x02"}},
    {"",
     0,
     {"event=0xc2,umask=0x02", "event=0x73", "event=0x9c,umask=0x01", "event=0xa4,umask=0x02"}},
};

static struct model small_core(struct core *core)
{
    static const char *const names[] = {"topdown_retiring.all", "topdown_bad_speculation.all",
                                        "topdown_fe_bound.all", "topdown_be_bound.all"};
    const struct small_core *small = small_cores;
    struct model model = {.thresholds = small_core_thresholds};
    const char *events[PC_COUNT(names)];
    /* Arrow Lake H has small cores of two generations. */
    if (strcmp(core->pmu, "cpu_lowpower") == 0 && is_one_of(core, "arrowlake_h_hybrid"))
        core->generation = "crestmont";
    while (small->width && !is_one_of(core, small->generations))
        small++;
    for (size_t i = 0; i < PC_COUNT(names); i++)
        events[i] = small->terms[i] ? event(core, names[i], small->terms[i]) : "0";
    const char *slots =
        small->width ? TEXT("(%u * cycles)", small->width)
                     : TEXT("(%s + %s + %s + %s)", events[0], events[1], events[2], events[3]);
    for (size_t i = 0; i < PC_COUNT(names); i++)
        model.formulas[i] = small->terms[i] ? TEXT("%s / %s", events[i], slots)
                                            : "1 - (frontend_bound + backend_bound + retiring)";
    return model;
}

/* ---- AMD ---- */

static bool is_zen_4(const struct pc_offering *offering)
{
    int model = pc_offering_model(offering, "AuthenticAMD-25-");
    return (model >= 0x10 && model <= 0x1f) || model >= 0x60;
}

/* With a width of 0, the slots are taken to be the sum of those that were used and not. */
static struct model zen(const struct core *core, unsigned width)
{
    const char *dispatched = event(core, "de_src_op_disp.all", "event=0xaa,umask=0x07");
    const char *retired = event(core, "ex_ret_ops", "event=0xc1");
    const char *frontend =
        event(core, "de_no_dispatch_per_slot.no_ops_from_frontend", "event=0x1a0,umask=0x01");
    const char *backend =
        event(core, "de_no_dispatch_per_slot.backend_stalls", "event=0x1a0,umask=0x1e");
    const char *sibling =
        event(core, "de_no_dispatch_per_slot.smt_contention", "event=0x1a0,umask=0x60");
    const char *slots = width ? TEXT("(%u * cycles)", width)
                              : TEXT("(%s + %s + %s + %s)", dispatched, frontend, backend, sibling);
    return (struct model){
        .formulas = {[RETIRING] = TEXT("%s / %s", retired, slots),
                     [BAD_SPECULATION] = TEXT("(%s - %s) / %s", dispatched, retired, slots),
                     [FRONTEND] = TEXT("%s / %s", frontend, slots),
                     [BACKEND] = TEXT("%s / %s", backend, slots),
                     [SMT_CONTENTION] = TEXT("%s / %s", sibling, slots)}};
}

/* ---- Arm ---- */

/* The cycles of recovery from a misprediction count as stalls, and belong to bad speculation. */
static const struct neoverse {
    uint32_t part; /* MIDR without its variant and revision */
    unsigned width;
    /* How many of them each misprediction adds to the two kinds of stall. With neither, an event
     * counts them. */
    unsigned frontend_cycles, backend_cycles;
} neoverses[] = {
    {0x410fd400, 8, 4, 0},  /* V1 */
    {0x410fd490, 5, 1, 3},  /* N2 */
    {0x6d0fd490, 5, 1, 3},  /* Cobalt 100, which is an N2 */
    {0x410fd4f0, 8, 1, 3},  /* V2 */
    {0x410fd8e0, 5, 0, 0},  /* N3 */
    {0x410fd840, 10, 0, 0}, /* V3 */
};

static struct model neoverse(const struct core *core, uint64_t midr)
{
    const uint64_t version_bits = 0xf0000f;
    const struct neoverse *known = neoverses;
    while (known < neoverses + PC_COUNT(neoverses) && known->part != (midr & ~version_bits))
        known++;
    if (known == neoverses + PC_COUNT(neoverses) || !has_event(core, "stall_slot"))
        return (struct model){0};
    /* Before r0p3, an N2 counts one frontend stall too many in each cycle. */
    bool overcounts = (midr & 0xfff0) == 0xd490 && (midr & version_bits) < 3;
    const char *excess = overcounts ? "cycles" : "0";
    const char *slots = TEXT("(%u * cycles)", known->width);
    const char *issued = TEXT("(1 - (stall_slot - %s) / %s)", excess, slots);
    const char *frontend_recovery =
        known->frontend_cycles
            ? TEXT("%u * br_mis_pred / cycles", known->frontend_cycles)
            : TEXT("%s / cycles", event(core, "stall_frontend_flush", "event=0x8162"));
    const char *backend_recovery =
        known->backend_cycles ? TEXT("%u * br_mis_pred / cycles", known->backend_cycles) : "0";
    return (struct model){
        .formulas = {[RETIRING] = TEXT("op_retired / op_spec * %s", issued),
                     [BAD_SPECULATION] = TEXT("(1 - op_retired / op_spec) * %s + %s + %s", issued,
                                              frontend_recovery, backend_recovery),
                     [FRONTEND] = TEXT("(stall_slot_frontend - %s) / %s - %s", excess, slots,
                                       frontend_recovery),
                     [BACKEND] = TEXT("stall_slot_backend / %s - %s", slots, backend_recovery)}};
}

/* ---- All of them ---- */

static struct model find_model(struct core *core)
{
    struct pc_offering *offering = core->offering;
    char id[PC_LONGEST_CPU_ID];
    uint64_t midr;
    if (pc_read_midr(offering->pmus, core->pmu, id) && pc_parse_u64(id, &midr) == 0)
        return neoverse(core, midr);
    if (has_event(core, "slots") && has_event(core, "topdown-retiring"))
        return divided_slots(core);
    if (has_event(core, "topdown-retiring") && strcmp(core->pmu, "cpu_core") != 0 &&
        !has_event(core, "topdown-heavy-ops") && !is_one_of(core, "icelake"))
        return small_core(core);
    if (is_one_of(core, "skylake"))
        return skylake(core);
    if (is_zen_4(offering))
        return zen(core, 6);
    if (pc_offering_model(offering, "AuthenticAMD-26-") >= 0)
        return zen(core, 8);
    /* No Zen before the fourth has these memory controllers. */
    return pc_pmus_match(offering->pmus, "amd_umc").count ? zen(core, 0) : (struct model){0};
}

static void offer_model(const struct core *core, const struct model *model, const char *kind,
                        const char *reason)
{
    static const char *const categories[CATEGORIES][2] = {
        {"retiring", "Slots that did work which counted"},
        {"bad_speculation", "Slots lost to mispredictions, and to recovering from them"},
        {"frontend_bound", "Slots left empty because fetching and decoding delivered too little"},
        {"backend_bound", "Slots left empty while waiting for memory or for execution units"},
        {"smt_contention", "Slots that the core's other thread took"},
    };
    for (size_t i = 0; i < CATEGORIES && (model->formulas[i] || i != SMT_CONTENTION); i++)
        pc_offer_metric(core->offering,
                        (struct pcollect_metric){
                            .name = categories[i][0],
                            .expression = model->formulas[i],
                            .unit = "%",
                            .scale = 100,
                            .description = categories[i][1],
                            .sets = "topdown",
                            .pmu = kind,
                            .parent = "",
                            .threshold = model->thresholds ? TEXT("100 * %s > %u", categories[i][0],
                                                                  model->thresholds[i])
                                                           : NULL,
                            .reason = reason});
}

void pc_offer_topdown(struct pc_offering *offering)
{
    struct pc_names cores = pc_pmus_cores(offering->pmus);
    if (!cores.count)
        offer_model(&(struct core){.offering = offering}, &(struct model){0}, NULL,
                    "this machine has no hardware PMU (a virtual machine has one only if its "
                    "hypervisor provides it)");
    for (size_t i = 0; i < cores.count; i++) {
        const char *pmu = cores.items[i], *cpus = pc_pmu_cpus(offering->pmus, pmu);
        struct core core = {offering, pmu, pc_pmu_file(offering->pmus, pmu, "caps/pmu_name") ?: ""};
        struct model model = find_model(&core);
        if (!cpus || *cpus) /* every core of one kind may be switched off */
            offer_model(&core, &model, cores.count > 1 ? pmu : NULL,
                        "pcollect has no top-down formula for this CPU, or a hypervisor hides the "
                        "events; a vendor's tables may have one");
    }
}
