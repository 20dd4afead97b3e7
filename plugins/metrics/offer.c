#include "plugins/metrics/offer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void pc_offer_metric(struct pc_offering *offering, struct pcollect_metric metric)
{
    metric.size = sizeof(metric);
    if (metric.expression)
        metric.reason = NULL;
    if (offering->result >= 0)
        offering->result = offering->sink->emit(offering->sink, &metric);
}

const char *pc_offering_text(struct pc_offering *offering, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    const char *kept = length < 0 ? NULL : pc_arena_strdup(&offering->pmus->arena, text);
    if (length >= 0)
        free(text);
    if (!kept)
        offering->result = -ENOMEM;
    return kept ?: "";
}

bool pc_offering_has(struct pc_offering *offering, const char *family, const char *event)
{
    struct pc_pmus *pmus = offering->pmus;
    struct pc_names found = family ? pc_pmus_match(pmus, family) : pc_pmus_cores(pmus);
    for (size_t i = 0; i < found.count; i++)
        if (pc_pmu_find_event(pmus, found.items[i], event))
            return true;
    return false;
}

int pc_offering_model(const struct pc_offering *offering, const char *family)
{
    const char *model = pc_after(offering->cpu, family);
    return model ? (int)strtol(model, NULL, 16) : -1;
}
