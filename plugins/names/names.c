/* Names the code that samples land in, for recordings and profiles. */
#include "lib/analysis/naming/background.h"

#include <pcollect/plugin.h>

static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI,
    .size = sizeof plugin,
    .name = "names",
    .description = "the names of sampled code, for recordings and profiles",
    .namer = &pc_background_namer};

PCOLLECT_PLUGIN(plugin)
