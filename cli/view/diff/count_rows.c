#include "cli/view/diff/count_rows.h"

#include "lib/base/ascii.h"

#include <math.h>

const char *const pc_field_names[PC_FIELDS] = {
    "time",          "run",           "value",   "total",  "histogram.sum", "histogram.p50",
    "histogram.p90", "histogram.p99", "group",   "event",  "metric",        "unit",
    "status",        "reason",        "process", "thread", "node",          "package",
    "die",           "core",          "cpu",     "pmu",    "comm",          "cgroup"};

enum pc_field pc_field_named(const char *name)
{
    size_t length = strlen(name);
    enum pc_field field = 0;
    while (field < PC_FIELDS && !pc_spells(name, length, pc_field_names[field]))
        field++;
    return field;
}

void pc_count_row_clear(struct pc_count_row *row)
{
    for (size_t i = 0; i < PC_NUMBER_FIELDS; i++)
        row->numbers[i] = NAN;
    memset(row->texts, 0, sizeof(row->texts));
    row->by.count = 0;
}
