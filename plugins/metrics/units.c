/* Memory bandwidth and power, which units outside the cores count. */
#include "plugins/metrics/offer.h"

#define LINES_PER_MIB "16384" /* of 64 bytes */

/* Expressions that give MiB. */
struct traffic {
    const char *reads, *writes;
    const char *both; /* where they cannot be told apart */
};

/* Each memory channel of Xeon 6 has two halves. Older kernels name only the first half's events,
 * as if they were the whole channel's. */
static bool has_half_channels(struct pc_offering *offering)
{
    int model = pc_offering_model(offering, "GenuineIntel-6-");
    const char *core = pc_pmu_file(offering->pmus, "cpu", "caps/pmu_name") ?: "";
    return pc_offering_has(offering, "uncore_imc", "cas_count_read_sch1") ||
           (pc_offering_has(offering, "uncore_imc", "cas_count_read") &&
            (model == 0xad || model == 0xae || model == 0xaf || model == 0xb6 || model == 0xdd ||
             pc_is_among(core, strlen(core), "granite_rapids crestmont darkmont", ' ')));
}

static const char *half_channels(struct pc_offering *offering, const char *access, unsigned umask)
{
    return pc_offering_text(
        offering,
        "('uncore_imc/event=0x05,umask=%#x,name=cas_count_%s_sch0/' + "
        "'uncore_imc/event=0x06,umask=%#x,name=cas_count_%s_sch1/') / " LINES_PER_MIB,
        umask, access, umask, access);
}

/* Arm's mesh counts requests to memory, and again each that had to be retried. Its home nodes are
 * of two types, either or both of which a mesh may have. */
static const char *mesh_traffic(struct pc_offering *offering)
{
    bool full = pc_offering_has(offering, "arm_cmn", "hnf_mc_reqs");
    bool super = pc_offering_has(offering, "arm_cmn", "hns_mc_reqs_local_all");
    if (!full && !super)
        return NULL;
    return pc_offering_text(
        offering, "(%s + %s) / " LINES_PER_MIB,
        full ? "'arm_cmn/hnf_mc_reqs,name=mesh_requests/' - "
               "'arm_cmn/hnf_mc_retries,name=mesh_retries/'"
             : "0",
        super ? "'arm_cmn/hns_mc_reqs_local_all/' - 'arm_cmn/hns_mc_retries_local/'" : "0");
}

static struct traffic find_traffic(struct pc_offering *offering)
{
    /* Intel's drivers give these in MiB: Xeon, recent Core, and older Core. */
    static const char *const named[][3] = {
        {"uncore_imc", "cas_count_read", "cas_count_write"},
        {"uncore_imc_free_running", "data_read", "data_write"},
        {"uncore_imc", "data_reads", "data_writes"},
    };
    if (has_half_channels(offering))
        return (struct traffic){half_channels(offering, "read", 0xcf),
                                .writes = half_channels(offering, "write", 0xf0)};
    for (size_t i = 0; i < PC_COUNT(named); i++)
        if (pc_offering_has(offering, named[i][0], named[i][1]))
            return (struct traffic){
                pc_offering_text(offering, "'%s/%s,name=memory_reads/'", named[i][0], named[i][1]),
                .writes = pc_offering_text(offering, "'%s/%s,name=memory_writes/'", named[i][0],
                                           named[i][2])};
    if (pc_pmus_match(offering->pmus, "amd_umc").count)
        return (struct traffic){
            "'amd_umc/event=0x0a,rdwrmask=1,name=umc_cas_cmd.rd/' / " LINES_PER_MIB,
            .writes = "'amd_umc/event=0x0a,rdwrmask=2,name=umc_cas_cmd.wr/' / " LINES_PER_MIB};
    return (struct traffic){.both = mesh_traffic(offering)};
}

static void offer_bandwidth(struct pc_offering *offering, const char *name, const char *mebibytes,
                            const char *description)
{
    pc_offer_metric(
        offering,
        (struct pcollect_metric){
            .name = name,
            .expression =
                mebibytes ? pc_offering_text(offering, "(%s) / seconds", mebibytes) : NULL,
            .unit = "MiB/s",
            .sets = "memory_bandwidth",
            .description = description,
            .reason = "this machine shows no memory controller that pcollect has a formula for "
                      "(virtual machines show none)"});
}

void pc_offer_memory_bandwidth(struct pc_offering *offering)
{
    struct traffic traffic = find_traffic(offering);
    if (traffic.reads) {
        offer_bandwidth(offering, "read_bandwidth", traffic.reads, "Data read from memory");
        offer_bandwidth(offering, "write_bandwidth", traffic.writes, "Data written to memory");
        traffic.both = pc_offering_text(offering, "%s + %s", traffic.reads, traffic.writes);
    }
    offer_bandwidth(offering, "memory_bandwidth", traffic.both,
                    "Data read from and written to memory");
}

void pc_offer_power(struct pc_offering *offering)
{
    /* The second row for the cores is AMD's. */
    static const struct {
        const char *part, *pmu, *event, *description;
    } domains[] = {
        {"package", "power", "energy-pkg", "The power that the packages draw"},
        {"cores", "power", "energy-cores", "The power that the cores draw"},
        {"cores", "power_core", "energy-core", "The power that the cores draw"},
        {"memory", "power", "energy-ram", "The power that the memory draws"},
    };
    for (size_t i = 0; i < PC_COUNT(domains); i++) {
        const char *formula = pc_offering_text(offering, "'%s/%s,name=%s_energy/' / seconds",
                                               domains[i].pmu, domains[i].event, domains[i].part);
        bool has = pc_offering_has(offering, domains[i].pmu, domains[i].event);
        pc_offer_metric(
            offering,
            (struct pcollect_metric){
                .name = pc_offering_text(offering, "%s_power", domains[i].part),
                .expression = has ? formula : NULL,
                .unit = "W",
                .sets = "power",
                .description = domains[i].description,
                .reason = pc_offering_text(
                    offering, "this machine shows no RAPL counter for the %s", domains[i].part)});
    }
}
