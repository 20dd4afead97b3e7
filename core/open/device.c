#include "core/open/device.h"

#include "lib/base/error.h"

#include <stdlib.h>

static int open_counter(struct pc_instance *instance, struct pc_findings *findings,
                        const struct pc_event *event, struct pcollect_error *error)
{
    struct pc_plugin *plugin = event->plugin;
    void **counter = &instance->counters[instance->open_count].counter;
    int result = plugin->source.open(plugin->state, &event->source, instance->cpu, counter);
    if (pc_host_result(&plugin->host, result, error) >= 0) {
        instance->open_count++;
        instance->open = findings->events[event->index].proven = true;
        return 0;
    }
    if (result == -ENOENT || result == -EPERM)
        error->code = result == -ENOENT ? -ENODEV : -EACCES;
    return pc_findings_refuse_on(findings, event, instance->cpu, pc_instances_of(instance->placed),
                                 error);
}

int pc_device_open(struct pc_instance *instance, struct pc_findings *findings,
                   struct pcollect_error *error)
{
    const struct pc_kernel_group *kernel_group = instance->kernel_group;
    int result = 0;
    if (!(instance->counters = calloc(kernel_group->count, sizeof(*instance->counters))))
        return pc_no_memory(error);
    for (size_t i = 0; result == 0 && i < kernel_group->count; i++)
        if (!pc_absence_of(findings, kernel_group->events[i], instance->cpu))
            result = open_counter(instance, findings, kernel_group->events[i], error);
    if (!instance->open)
        pc_device_close(instance);
    return result;
}

void pc_device_close(struct pc_instance *instance)
{
    const struct pc_plugin *plugin = instance->kernel_group->events[0]->plugin;
    for (size_t i = 0; plugin->source.close && i < instance->open_count; i++)
        plugin->source.close(plugin->state, instance->counters[i].counter);
    free(instance->counters);
    instance->counters = NULL;
    instance->open_count = 0;
}
