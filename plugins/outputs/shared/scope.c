#include "plugins/outputs/shared/scope.h"

#include "lib/base/format.h"

const struct pc_scope_field pc_scope_fields[PC_SCOPE_FIELDS] = {
    {"node", PCOLLECT_PER_NODE, false, offsetof(struct pcollect_scope, node)},
    {"package", PCOLLECT_PER_PACKAGE, false, offsetof(struct pcollect_scope, package)},
    {"die", PCOLLECT_PER_DIE, false, offsetof(struct pcollect_scope, die)},
    {"core", PCOLLECT_PER_CORE, false, offsetof(struct pcollect_scope, core)},
    {"cpu", PCOLLECT_PER_CPU, false, offsetof(struct pcollect_scope, cpu)},
    {"pmu", PCOLLECT_PER_PMU, true, offsetof(struct pcollect_scope, pmu)},
    {"thread", PCOLLECT_PER_THREAD, false, offsetof(struct pcollect_scope, thread)},
    {"comm", PCOLLECT_PER_THREAD, true, offsetof(struct pcollect_scope, comm)},
    {"cgroup", PCOLLECT_PER_CGROUP, true, offsetof(struct pcollect_scope, cgroup)}};

void pc_scope_append(struct pc_buffer *buffer, const struct pcollect_scope *scope,
                     const struct pc_scope_field *field,
                     void (*escape)(struct pc_buffer *buffer, const char *text))
{
    const void *value = (const char *)scope + field->offset;
    if (field->is_text)
        escape(buffer, *(const char *const *)value ?: "");
    else
        pc_buffer_i64(buffer, *(const int *)value);
}
