/* A plugin that ships a vendor's metrics. These use software events, which every machine has; a
 * real one would say "'acme_ddr/event=0x12/' * 64 / seconds".
 *
 *     pcollect stat --plugin ./paging.so -M paging -- ls
 *     pcollect list --plugin ./paging.so metrics paging
 */
#include <pcollect/plugin.h>

static const struct pcollect_metric metrics[] = {
    {.size = sizeof(struct pcollect_metric),
     .name = "fault_rate",
     .expression = "page-faults / seconds",
     .unit = "faults/s",
     .description = "Page faults each second",
     .sets = "paging"},
    /* A formula may use the plugin's other metrics, and the machine's constants. */
    {.size = sizeof(struct pcollect_metric),
     .name = "fault_rate_per_cpu",
     .expression = "fault_rate / #num_cpus_online",
     .unit = "faults/s",
     .description = "Page faults each second, for each CPU"},
    /* Of two formulas with one name, the first that the machine has the events for is used. */
    {.size = sizeof(struct pcollect_metric),
     .name = "major_fault_ratio",
     .expression = "'acme_mmu/major_faults/' / page-faults",
     .scale = 100,
     .unit = "%",
     .description = "Page faults that waited for a disk",
     .sets = "paging"},
    {.size = sizeof(struct pcollect_metric),
     .name = "major_fault_ratio",
     .expression = "major-faults / page-faults if page-faults > 0 else 0",
     .scale = 100,
     .unit = "%",
     .description = "Page faults that waited for a disk",
     .sets = "paging"},
};

static int offer(void *state, struct pcollect_metric_sink *sink)
{
    int result = 0;
    (void)state;
    for (size_t i = 0; result == 0 && i < sizeof(metrics) / sizeof(metrics[0]); i++)
        result = sink->emit(sink, &metrics[i]);
    return result;
}

static const struct pcollect_source source = {.size = sizeof(source), .metrics = offer};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "paging",
                                              .description = "Acme's metrics of paging",
                                              .source = &source};

PCOLLECT_PLUGIN(plugin)
