#include "lib/config/foreign_specs.h"

#include "lib/base/vector.h"

#include <fnmatch.h>
#include <stddef.h>

static const struct {
    char pattern[16], advice[80];
} foreign[] = {
    {"tracepoint:*:*", "write a tracepoint as SYSTEM:EVENT"},
    {"t:*:*", "write a tracepoint as SYSTEM:EVENT"},
    {"k:*", "write kprobe:FUNCTION"},
    {"kfunc:*", "write kprobe:FUNCTION"},
    {"fentry:*", "write kprobe:FUNCTION"},
    {"probe:*", "write kprobe:FUNCTION, which needs no setting up"},
    {"kr:*", "write kretprobe:FUNCTION"},
    {"kretfunc:*", "write kretprobe:FUNCTION"},
    {"fexit:*", "write kretprobe:FUNCTION"},
    {"u:*:*", "write uprobe:FILE:FUNCTION"},
    {"probe_*:*", "write uprobe:FILE:FUNCTION, which needs no setting up"},
    {"ur:*:*", "write uretprobe:FILE:FUNCTION"},
    {"sdt_*:*", "write usdt:FILE:PROVIDER:NAME"},
    {"profile:*", "sample cpu-clock at a frequency, as in 'record -F 99'"},
    {"interval:*", "give the run an interval, as in -I 1s"},
    {"software:*:*", "write the event's name alone, and its period as --period"},
    {"hardware:*:*", "write the event's name alone, and its period as --period"},
};

const char *pc_foreign_spec_advice(const char *name)
{
    for (size_t i = 0; i < PC_COUNT(foreign); i++)
        if (fnmatch(foreign[i].pattern, name, 0) == 0)
            return foreign[i].advice;
    return NULL;
}
