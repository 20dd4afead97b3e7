/* Self-measurement is a collection with one subject, read when the host asks. */
#include <pcollect/self.h>

#include "core/collection/collection.h"
#include "core/collection/doubts.h"
#include "core/collection/following.h"
#include "core/count/counting.h"
#include "core/open/trial.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>
#include <unistd.h>

struct pcollect_self {
    struct pc_collection collection;
    uint64_t read_ns; /* of the last read; kept only for metrics, which may use `seconds` */
    const struct pcollect_detail *const *details; /* of the last read */
    struct pc_plan plan;
    struct pc_findings findings;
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
    if (self->group.has_breakdowns || self->group.aggregate)
        return pc_fail(error, -EINVAL,
                       "%s: self-measurement only counts; a breakdown or a span needs an engine",
                       self->group.origin);
    if (!self->context.sysfs.live)
        return pc_fail(error, -EINVAL, "events cannot be opened with another machine's sysfs tree");
    self->group.target = PC_TARGET_THREADS;
    self->group.target_text = pc_arena_printf(&self->settings.arena, "tid:%d", gettid());
    return self->group.target_text ? 0 : pc_no_memory(error);
}

static int open_thread(struct pcollect_self *self, struct pcollect_error *error)
{
    const struct pc_subject thread = {.site = {.pid = gettid()}};
    struct pc_plan_request request = {&self->registry, &self->group, pc_counting_kind.needs,
                                      .prober = &pc_kernel_prober};
    request.needs.reads_registers = true;
    int result = pc_plan_build(&self->plan, &self->findings, &request, error)
                     ?: pc_collection_init(&self->collection, &self->findings, &pc_counting_kind,
                                           NULL, error);
    if (result < 0)
        return result;
    result = pc_collection_add(&self->collection, &thread, NULL, error)
                 ?: pc_collection_add_home(&self->collection, PC_HOME_DEVICE, error);
    return result ?: pc_findings_check_not_empty(&self->findings, error);
}

/* A first read lays the readings out and touches their pages, so that no region pays for that. */
static int start(struct pcollect_self *self, struct pcollect_error *error)
{
    struct pcollect_counts counts = {0};
    if (pc_counting_read(self->collection.consumer, &counts) < 0)
        return pc_no_memory(error);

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
        result = open_thread(self, error);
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

    struct pcollect_counts counts = {0};
    if (self->plan.metrics.count) {
        counts.duration_ns = pc_clock_ns(CLOCK_MONOTONIC) - self->read_ns;
        self->read_ns += counts.duration_ns;
    }
    if (self->collection.following)
        pc_following_look(&self->collection);
    if (self->findings.has_doubts)
        pc_collection_report_doubts(&self->collection, self->read_ns, false);
    if (pc_counting_read(self->collection.consumer, &counts) < 0)
        return pc_no_memory(error);
    *readings = counts.readings;
    self->details = counts.details;
    return (int)counts.reading_count;
}

const struct pcollect_detail *const *pcollect_self_details(const struct pcollect_self *self)
{
    return self->details;
}

uint64_t pcollect_self_register_reads(const struct pcollect_self *self)
{
    return self->collection.register_reads;
}

void pcollect_self_close(struct pcollect_self *self)
{
    if (!self)
        return;
    pc_collection_free(&self->collection);
    pc_findings_free(&self->findings);
    pc_plan_free(&self->plan);
    pc_registry_close(&self->registry);
    pc_settings_free(&self->settings);
    pc_context_close(&self->context);
    free(self);
}
