#include "plugins/outputs/shared/scope.h"

#include "lib/base/format.h"

#define AT(field) offsetof(struct pcollect_scope, field)

const struct pc_scope_field pc_scope_fields[PC_SCOPE_FIELDS] = {
    {"node", PCOLLECT_PER_NODE, false, AT(node)},
    {"package", PCOLLECT_PER_PACKAGE, false, AT(package)},
    {"die", PCOLLECT_PER_DIE, false, AT(die)},
    {"core", PCOLLECT_PER_CORE, false, AT(core)},
    {"cpu", PCOLLECT_PER_CPU, false, AT(cpu)},
    {"pmu", PCOLLECT_PER_PMU, true, AT(pmu)},
    {"process", PCOLLECT_PER_PROCESS, false, AT(process)},
    {"thread", PCOLLECT_PER_THREAD, false, AT(thread)},
    {"comm", PCOLLECT_PER_COMM | PCOLLECT_PER_PROCESS | PCOLLECT_PER_THREAD, true, AT(comm)},
    {"cgroup", PCOLLECT_PER_CGROUP, true, AT(cgroup)}};

bool pc_scope_key(const struct pcollect_scope *scope, size_t index, struct pcollect_key *key)
{
    if (index >= pc_scope_key_count(scope))
        return false;
    if (index >= PC_SCOPE_FIELDS) {
        *key = scope->by[index - PC_SCOPE_FIELDS];
        return true;
    }
    const struct pc_scope_field *field = &pc_scope_fields[index];
    const void *value = (const char *)scope + field->offset;
    if (!(scope->keys & field->keys))
        return false;
    *key = (struct pcollect_key){.name = field->name, .is_signed = true};
    if (scope->other)
        key->text = PCOLLECT_OTHER;
    else if (field->is_text)
        key->text = *(const char *const *)value ?: "";
    else
        key->number = (uint64_t)(int64_t) * (const int *)value;
    return true;
}

void pc_key_append(struct pc_buffer *buffer, const struct pcollect_key *key,
                   void (*escape)(struct pc_buffer *buffer, const char *text))
{
    if (key->text)
        escape(buffer, key->text);
    else
        pc_buffer_bits(buffer, key->number, key->is_signed);
}
