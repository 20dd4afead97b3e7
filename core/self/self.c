/* Self-measurement is a collection with one subject, read when the host asks. */
#include <pcollect/self.h>

#include "core/collection/collection.h"
#include "core/count/direct.h"
#include "core/open/trial.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>
#include <unistd.h>

struct pcollect_self {
    struct pc_collection collection;
    struct pc_subject *thread;
    uint64_t read_ns; /* of the last read; kept only for metrics, which may use `seconds` */
    struct pc_plan plan;
    struct pc_group_settings group;
    struct pc_registry registry;
    struct pc_settings settings;
    struct pc_context context;
};

/* With a command, a group that names no target gets that one, and so can be told from others. */
static int choose_group(struct pcollect_self *self, const struct pcollect_config *config,
                        struct pcollect_error *error)
{
    int result = pc_settings_compile(&self->settings, config, true, error);
    if (result < 0)
        return result;
    if (self->settings.group_count != 1)
        return pc_fail(error, -EINVAL, "self-measurement needs a config with one [group]");
    self->group = self->settings.groups[0];
    if (self->group.target != PC_TARGET_COMMAND || self->group.sampling)
        return pc_fail(error, -EINVAL, "%s: self-measurement takes no target, and does not sample",
                       self->group.origin);
    if (!self->context.sysfs.live)
        return pc_fail(error, -EINVAL, "events cannot be opened with another machine's sysfs tree");
    self->group.target = PC_TARGET_THREADS;
    return 0;
}

static int open_thread(struct pcollect_self *self, struct pcollect_error *error)
{
    static const struct pc_subject machine = {.home = PC_HOME_MACHINE, .site = {.pid = -1}};
    const struct pc_subject thread = {.site = {.pid = gettid()}};
    for (size_t i = 0; i < self->plan.counters.count; i++)
        pc_direct_prepare(&self->context.sysfs, self->plan.counters.items[i]);
    int result = pc_collection_add(&self->collection, &thread, &self->thread, error);
    for (size_t i = 0; result == 0 && i < self->thread->instances.count; i++) {
        struct pc_instance *instance = self->thread->instances.items[i];
        if (!(self->plan.batches.items[instance->batch].flags & PCOLLECT_EVENT_SOFTWARE))
            instance->direct = pc_direct_open(instance->fds, instance->count);
    }
    for (size_t i = 0; result == 0 && i < self->plan.batches.count; i++)
        if (self->plan.batches.items[i].home == PC_HOME_MACHINE)
            return pc_collection_add(&self->collection, &machine, NULL, error);
    return result;
}

/* A first read lays the readings out and touches their pages, so that no region pays for that. */
static int start(struct pcollect_self *self, struct pcollect_error *error)
{
    struct pcollect_counts counts = {0};
    if (pc_table_readings(&self->collection.table, &counts) < 0)
        return pc_no_memory(error);
    self->collection.reader.interval_ends = true;
    self->read_ns = pc_clock_ns(CLOCK_MONOTONIC);
    return pc_collection_start(&self->collection, error);
}

int pcollect_self_open_config(struct pcollect_self **made, const struct pcollect_config *config,
                              const struct pcollect_options *options, struct pcollect_error *error)
{
    PC_NEED_ERROR(error);
    struct pcollect_self *self = calloc(1, sizeof(*self));
    *made = NULL;
    if (!self)
        return pc_no_memory(error);
    int result = pc_context_open(&self->context, options, error);
    if (result == 0)
        result = choose_group(self, config, error);
    if (result == 0)
        result = pc_registry_open(&self->registry, &self->context, &self->settings, error);
    if (result == 0)
        result =
            pc_plan_build(&self->plan, &self->registry, &self->group, &pc_kernel_prober, error);
    if (result == 0)
        result = pc_collection_init(&self->collection, &self->plan, error);
    if (result == 0)
        result = open_thread(self, error) ?: pc_plan_check_not_empty(&self->plan, error);
    if (result == 0)
        result = start(self, error);
    if (result < 0)
        pcollect_self_close(self);
    else
        *made = self;
    return result;
}

int pcollect_self_open(struct pcollect_self **self, const char *specs,
                       const struct pcollect_options *options, struct pcollect_error *error)
{
    struct pcollect_config *config = NULL;
    *self = NULL;
    int result = pcollect_config_new(&config, error);
    if (result >= 0)
        result = pcollect_config_set(config, "group self", "events", specs, "events", error);
    if (result >= 0)
        result = pcollect_self_open_config(self, config, options, error);
    pcollect_config_free(config);
    return result;
}

int pcollect_self_read(struct pcollect_self *self, const struct pcollect_reading **readings,
                       struct pcollect_error *error)
{
    struct pc_collection *collection = &self->collection;
    struct pcollect_counts counts = {0};
    for (size_t i = 0; i < collection->subjects.count; i++)
        pc_collect_subject(&collection->reader, collection->subjects.items[i]);
    if (self->group.metric_count) {
        counts.duration_ns = pc_clock_ns(CLOCK_MONOTONIC) - self->read_ns;
        self->read_ns += counts.duration_ns;
    }
    if (pc_table_readings(&collection->table, &counts) < 0)
        return pc_no_memory(error);
    *readings = counts.readings;
    return (int)counts.reading_count;
}

void pcollect_self_close(struct pcollect_self *self)
{
    if (!self)
        return;
    for (size_t i = 0; self->thread && i < self->thread->instances.count; i++)
        pc_direct_close(self->thread->instances.items[i]->direct);
    pc_collection_free(&self->collection);
    pc_plan_free(&self->plan);
    pc_registry_close(&self->registry);
    pc_settings_free(&self->settings);
    pc_context_close(&self->context);
    free(self);
}
