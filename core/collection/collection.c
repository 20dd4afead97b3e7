#include "core/collection/collection.h"

#include "core/open/tracer.h"
#include "core/sample/sampler.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int pc_collection_init(struct pc_collection *collection, struct pc_plan *plan,
                       struct pcollect_error *error)
{
    size_t largest = 0;
    *collection = (struct pc_collection){.plan = plan, .reader.plan = plan};
    for (size_t i = 0; i < plan->batches.count; i++)
        if (plan->batches.items[i].count > largest)
            largest = plan->batches.items[i].count;
    collection->reader.buffer =
        pc_arena_alloc(&plan->arena, 1, sizeof(struct pc_group_read) + largest * sizeof(uint64_t));
    if (pc_table_init(&collection->table, plan) < 0 || !collection->reader.buffer)
        return pc_no_memory(error);
    return plan->settings->sampling ? pc_sampler_new(&collection->sampler, plan, error) : 0;
}

void pc_collection_drop_instance(struct pc_collection *collection, struct pc_subject *subject,
                                 size_t index)
{
    struct pc_instance *instance = subject->instances.items[index];
    pc_instance_close(instance, collection->plan, collection->sampler, subject);
    pc_instance_free(instance, &collection->table);
    subject->instances.items[index] = subject->instances.items[--subject->instances.count];
}

static void drop_subject(struct pc_collection *collection, struct pc_subject *subject)
{
    struct pc_subject *last = collection->subjects.items[--collection->subjects.count];
    collection->subjects.items[subject->index] = last;
    last->index = subject->index;
    while (subject->instances.count)
        pc_collection_drop_instance(collection, subject, subject->instances.count - 1);
    free(subject->instances.items);
    free(subject->pools);
    free(subject->directory);
    free(subject);
}

void pc_collection_free(struct pc_collection *collection)
{
    while (collection->subjects.count)
        drop_subject(collection, collection->subjects.items[collection->subjects.count - 1]);
    free(collection->subjects.items);
    if (collection->sampler)
        pc_sampler_free(collection->sampler);
    pc_table_free(&collection->table);
}

static int add_instance(struct pc_collection *collection, struct pc_subject *subject, size_t batch,
                        int cpu)
{
    struct pc_instance *instance;
    int result = PC_RESERVE(&subject->instances, subject->instances.count + 1)
                     ?: pc_instance_new(&instance, &collection->table, subject, batch, cpu);
    if (result == 0)
        subject->instances.items[subject->instances.count++] = instance;
    return result;
}

/* Gives the subject a closed instance wherever the plan wants one and it has none. */
static int add_missing_instances(struct pc_collection *collection, struct pc_subject *subject)
{
    const struct pc_plan *plan = collection->plan;
    size_t existing = subject->instances.count;
    int result = 0;
    for (size_t index = 0; result == 0 && index < plan->batches.count; index++) {
        const struct pc_batch *batch = &plan->batches.items[index];
        if (batch->home != subject->home || batch->count == 0)
            continue;
        if (batch->pooled && !subject->pools &&
            !(subject->pools = calloc(plan->events.count, sizeof(*subject->pools))))
            return -ENOMEM;
        if (!batch->per_cpu) {
            result = existing ? 0 : add_instance(collection, subject, index, -1);
            continue;
        }
        struct pc_cpuset missing = batch->sites;
        for (size_t i = 0; i < existing; i++)
            if (subject->instances.items[i]->batch == index)
                pc_cpuset_remove(&missing, subject->instances.items[i]->cpu);
        PC_EACH_CPU (cpu, &missing)
            result = result ?: add_instance(collection, subject, index, cpu);
    }
    return result;
}

static int enable(struct pc_subject *subject, struct pc_instance *instance,
                  struct pcollect_error *error)
{
    if (!instance->open || subject->site.enable_on_exec)
        return 0;
    if (subject->home == PC_HOME_MACHINE) {
        pc_collect_baseline(instance);
        return 0;
    }
    int result = pc_instance_switch(instance, true);
    return result < 0 ? pc_fail_system(error, result, "cannot enable an event") : 0;
}

static int open_instance(struct pc_collection *collection, struct pc_subject *subject,
                         struct pc_instance *instance, struct pc_site site, bool late,
                         struct pcollect_error *error)
{
    int result =
        pc_instance_open(instance, collection->plan, collection->sampler, subject, site, error);
    if (result == 0 && collection->running && (result = enable(subject, instance, error)) < 0)
        pc_instance_close(instance, collection->plan, collection->sampler, subject);
    bool cpu_gone = result == -ESRCH && subject->site.pid < 0;
    instance->missed =
        result < 0 &&
        (!cpu_gone || pc_batch_is_shared(&collection->plan->batches.items[instance->batch]));
    instance->interrupted |= late && result == 0;
    if (result == -ENOLINK && subject->directory && access(subject->directory, F_OK) < 0)
        return -ESRCH;
    if (result == 0 || cpu_gone || result == -ESRCH || !collection->running)
        return cpu_gone ? 0 : result;
    /* A run goes on without it, and its series say so. Once is enough for the log. */
    if (!collection->complained)
        pc_log(collection->plan->context, PCOLLECT_LOG_ERROR, "%s%s%s", subject->cgroup ?: "",
               subject->cgroup ? ": " : "", error->message);
    collection->complained = true;
    return 0;
}

int pc_collection_fill(struct pc_collection *collection, struct pc_subject *subject, bool late,
                       struct pcollect_error *error)
{
    struct pc_site site = subject->site;
    int result = add_missing_instances(collection, subject);
    if (result < 0)
        return pc_fail_system(error, result, "cannot lay out the series");
    if (subject->directory && (site.pid = open(subject->directory, O_RDONLY | O_CLOEXEC)) < 0)
        return pc_fail_system(error, errno == ENOENT ? -ESRCH : -errno, "%s", subject->directory);
    struct pc_tracer_hold hold = pc_tracer_hold_for_subject(subject);
    for (size_t i = 0; result == 0 && i < subject->instances.count; i++)
        if (!subject->instances.items[i]->open)
            result =
                open_instance(collection, subject, subject->instances.items[i], site, late, error);
    pc_tracer_release(hold);
    if (subject->directory)
        close(site.pid);
    return result;
}

int pc_collection_add(struct pc_collection *collection, const struct pc_subject *model,
                      struct pc_subject **added, struct pcollect_error *error)
{
    struct pc_subject *subject = calloc(1, sizeof(*subject));
    if (!subject || PC_PUSH(&collection->subjects, subject) != 0) {
        free(subject);
        return pc_no_memory(error);
    }
    subject->home = model->home;
    subject->site = model->site;
    subject->index = collection->subjects.count - 1;
    if (model->directory && (subject->directory = strdup(model->directory)) && model->cgroup)
        subject->cgroup = subject->directory + (model->cgroup - model->directory);
    int result = model->directory && !subject->directory
                     ? pc_no_memory(error)
                     : pc_collection_fill(collection, subject, false, error);
    if (result < 0)
        drop_subject(collection, subject);
    else if (added)
        *added = subject;
    return result;
}

void pc_collection_mark_late(struct pc_subject *subject)
{
    for (size_t i = 0; i < subject->instances.count; i++)
        subject->instances.items[i]->interrupted = true;
}

static bool is_counting(const struct pc_collection *collection)
{
    return collection->running && !collection->sampler;
}

void pc_collection_remove(struct pc_collection *collection, struct pc_subject *subject)
{
    collection->reader.interval_ends = false;
    if (is_counting(collection))
        pc_collect_subject(&collection->reader, subject);
    drop_subject(collection, subject);
}

int pc_collection_start(struct pc_collection *collection, struct pcollect_error *error)
{
    int result = 0;
    collection->running = true;
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = 0; result == 0 && j < subject->instances.count; j++)
            result = enable(subject, subject->instances.items[j], error);
    }
    return result;
}

void pc_collection_switch(struct pc_collection *collection, bool on)
{
    for (size_t i = 0; i < collection->subjects.count; i++)
        for (size_t j = 0; j < collection->subjects.items[i]->instances.count; j++)
            pc_instance_switch(collection->subjects.items[i]->instances.items[j], on);
}

void pc_collection_read(struct pc_collection *collection, bool interval_ends)
{
    collection->reader.interval_ends = interval_ends;
    for (size_t i = 0; is_counting(collection) && i < collection->subjects.count; i++)
        pc_collect_subject(&collection->reader, collection->subjects.items[i]);
}
