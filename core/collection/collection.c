#include "core/collection/collection.h"

#include "core/collection/following.h"
#include "core/collection/gaps.h"
#include "core/collection/pauses.h"
#include "core/open/tracer.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int pc_collection_init(struct pc_collection *collection, struct pc_findings *findings,
                       const struct pc_consumer_kind *kind, const struct pc_sink *sink,
                       struct pcollect_error *error)
{
    *collection = (struct pc_collection){.plan = findings->plan, .findings = findings};
    return pc_placement_init(&collection->placement, findings->plan, error)
               ?: kind->create(&collection->consumer, collection, sink, error) ?: pc_following_start(collection, error);
}

void pc_collection_drop_instance(struct pc_collection *collection, struct pc_subject *subject,
                                 size_t index)
{
    struct pc_consumer *consumer = collection->consumer;
    struct pc_instance *instance = subject->instances.items[index];
    pc_gap_end(collection, subject, instance);
    pc_instance_close(instance, consumer);
    if (consumer->kind->instance_dropped)
        consumer->kind->instance_dropped(consumer, instance);
    free(instance);
    subject->instances.items[index] = subject->instances.items[--subject->instances.count];
}

static void drop_subject(struct pc_collection *collection, struct pc_subject *subject)
{
    struct pc_subject *last = collection->subjects.items[--collection->subjects.count];
    collection->subjects.items[subject->index] = last;
    last->index = subject->index;
    pc_gap_end(collection, subject, NULL);
    while (subject->instances.count)
        pc_collection_drop_instance(collection, subject, subject->instances.count - 1);
    free(subject->instances.items);
    free(subject->consumer_state);
    free(subject->directory);
    free(subject);
}

void pc_collection_free(struct pc_collection *collection)
{
    while (collection->subjects.count)
        drop_subject(collection, collection->subjects.items[collection->subjects.count - 1]);
    free(collection->subjects.items);
    pc_following_stop(collection);
    if (collection->consumer)
        collection->consumer->kind->destroy(collection->consumer);
    pc_placement_free(&collection->placement);
    pc_map_free(&collection->reasons);
    pc_arena_free(&collection->arena);
}

static bool is_placed_in(const struct pc_form *form, const struct pc_placed_group *placed)
{
    for (size_t i = 0; i < placed->planned->count; i++)
        if (placed->planned->events[i] == form->event)
            return true;
    return false;
}

static size_t descriptors_of(const struct pc_kernel_group *kernel_group)
{
    size_t count = kernel_group->count;
    for (size_t i = 0; i < kernel_group->count; i++)
        count += kernel_group->events[i]->source.doubt_filter != NULL;
    return count;
}

struct pc_cost pc_collection_cost(const struct pc_collection *collection, size_t subjects)
{
    struct pc_cost cost = collection->consumer->kind->cost(collection->consumer, subjects);
    for (size_t i = 0; i < collection->placement.groups.count; i++) {
        const struct pc_placed_group *placed = collection->placement.groups.items[i];
        size_t times = placed->planned->home == PC_HOME_CPUS ? 1 : subjects;
        if (placed->planned->home != PC_HOME_DEVICE)
            cost.descriptors += times * descriptors_of(placed->planned) * pc_instances_of(placed);
        for (size_t j = 0; j < collection->forms.count; j++)
            if (is_placed_in(collection->forms.items[j], placed))
                cost.descriptors += times * pc_instances_of(placed);
    }
    return cost;
}

static int add_instance(struct pc_collection *collection, struct pc_subject *subject,
                        const struct pc_placed_group *placed, int cpu, const struct pc_form *form,
                        pid_t task)
{
    struct pc_consumer *consumer = collection->consumer;
    struct pc_instance *instance = pc_instance_new(placed, cpu);
    int result = instance ? PC_RESERVE(&subject->instances, subject->instances.count + 1) : -ENOMEM;
    if (result == 0) {
        instance->form = form;
        instance->task = task;
    }
    if (result == 0 && consumer->kind->instance_added)
        result = consumer->kind->instance_added(consumer, subject, instance);
    if (result == 0)
        subject->instances.items[subject->instances.count++] = instance;
    else
        free(instance);
    return result;
}

/* Gives the subject a closed instance wherever the placement wants one and it has none. `form` is
 * NULL for the events as they were planned. */
static int add_instances(struct pc_collection *collection, struct pc_subject *subject,
                         const struct pc_form *form, pid_t task)
{
    size_t existing = task ? 0 : subject->instances.count;
    int result = 0;
    for (size_t index = 0; result == 0 && index < collection->placement.groups.count; index++) {
        const struct pc_placed_group *placed = collection->placement.groups.items[index];
        if (placed->planned->home != subject->home || placed->stays_closed ||
            (form && !is_placed_in(form, placed)))
            continue;
        struct pc_cpuset missing = placed->cpus;
        bool present = existing && !form;
        for (size_t i = 0; (form || placed->planned->per_cpu) && i < existing; i++) {
            const struct pc_instance *instance = subject->instances.items[i];
            if (instance->placed != placed || instance->form != form || instance->task)
                continue;
            present = true;
            if (placed->planned->per_cpu)
                pc_cpuset_remove(&missing, instance->cpu);
        }
        if (!placed->planned->per_cpu) {
            result = present ? 0 : add_instance(collection, subject, placed, -1, form, task);
            continue;
        }
        PC_EACH_CPU (cpu, &missing)
            result = result ?: add_instance(collection, subject, placed, cpu, form, task);
    }
    return result;
}

/* A thread that is being counted gets new forms from pc_collection_open_on_task instead. */
static int add_missing_instances(struct pc_collection *collection, struct pc_subject *subject)
{
    bool takes_forms = subject->site.pid <= 0 || !subject->instances.count;
    int result = add_instances(collection, subject, NULL, 0);
    for (size_t i = 0; result == 0 && takes_forms && i < collection->forms.count; i++)
        result = add_instances(collection, subject, collection->forms.items[i], 0);
    return result;
}

static int enable(struct pc_collection *collection, const struct pc_subject *subject,
                  struct pc_instance *instance, struct pcollect_error *error)
{
    int result = subject->site.enable_on_exec && !instance->task
                     ? 0
                     : pc_instance_switch(instance, collection->consumer, true);
    return result < 0 ? pc_fail_system(error, result, "cannot enable an event") : 0;
}

/* A run goes on without an instance that cannot be opened. Once is enough for the log. */
static void log_failure(struct pc_collection *collection, const struct pc_subject *subject,
                        const char *message)
{
    if (!collection->logged_failure)
        pc_log(collection->plan->context, PCOLLECT_LOG_ERROR, "%s%s%s", subject->cgroup ?: "",
               subject->cgroup ? ": " : "", message);
    collection->logged_failure = true;
}

static int open_instance(struct pc_collection *collection, struct pc_subject *subject,
                         struct pc_instance *instance, struct pc_site site,
                         const struct pc_gap *missed, struct pcollect_error *error)
{
    int result = pc_instance_open(instance, collection->findings, collection->consumer, subject,
                                  site, error);
    if (result == 0 && collection->running &&
        (result = enable(collection, subject, instance, error)) < 0)
        pc_instance_close(instance, collection->consumer);
    pc_instance_join_pause(collection, subject, instance);
    /* Nothing happens on a CPU that is offline, except in the units that it shares. */
    bool cpu_offline = result == -ESRCH && subject->site.pid < 0;
    if (result == 0 || (cpu_offline && !pc_kernel_group_is_shared(instance->kernel_group)))
        pc_gap_end(collection, subject, instance);
    else if (collection->running || cpu_offline)
        pc_gap_begin(collection, subject, instance,
                     missed ? missed->start_ns : pc_clock_ns(CLOCK_MONOTONIC), error->message);
    if (result == 0 && missed)
        pc_gap_report(collection, subject, instance, missed->start_ns, missed->reason);
    if (result == 0 || cpu_offline)
        return 0;
    if (result == -ENOLINK && subject->directory && access(subject->directory, F_OK) < 0)
        return -ESRCH;
    if (result == -ESRCH || !collection->running)
        return result;
    log_failure(collection, subject, error->message);
    return 0;
}

int pc_collection_fill(struct pc_collection *collection, struct pc_subject *subject,
                       const struct pc_gap *missed, struct pcollect_error *error)
{
    struct pc_site site = subject->site;
    int result = add_missing_instances(collection, subject);
    if (result < 0)
        return pc_fail_system(error, result, "cannot lay out the series");
    if (subject->directory && (site.pid = open(subject->directory, O_RDONLY | O_CLOEXEC)) < 0)
        return pc_fail_system(error, errno == ENOENT ? -ESRCH : -errno, "%s", subject->directory);
    struct pc_tracer_hold hold = pc_tracer_hold_for_subject(collection->findings, subject);
    for (size_t i = 0; result == 0 && i < subject->instances.count; i++)
        if (!subject->instances.items[i]->open && !subject->instances.items[i]->superseded)
            result = open_instance(collection, subject, subject->instances.items[i], site, missed,
                                   error);
    pc_tracer_release(hold);
    if (subject->directory)
        close(site.pid);
    return result;
}

int pc_collection_open_on_task(struct pc_collection *collection, struct pc_subject *subject,
                               const struct pc_form *form, pid_t task)
{
    struct pc_site site = {.pid = task, .inherit = subject->site.inherit};
    struct pcollect_error error;
    size_t first = subject->instances.count;
    int failure = add_instances(collection, subject, form, task);
    for (size_t i = subject->instances.count; i-- > first;) {
        struct pc_instance *instance = subject->instances.items[i];
        int result = pc_instance_open(instance, collection->findings, collection->consumer, subject,
                                      site, &error);
        if (result == 0 && collection->running)
            result = enable(collection, subject, instance, &error);
        if (result < 0)
            pc_collection_drop_instance(collection, subject, i);
        if (result < 0 && result != -ESRCH)
            failure = result;
    }
    return failure;
}

int pc_collection_add(struct pc_collection *collection, const struct pc_subject *model,
                      struct pc_subject **added, struct pcollect_error *error)
{
    bool early = model->site.inherit && model->site.pid > 0 && !collection->running;
    if (early && pc_collection_begin_head_start(collection) < 0)
        return pc_no_memory(error);
    struct pc_subject *subject = calloc(1, sizeof(*subject));
    if (!subject || PC_PUSH(&collection->subjects, subject) != 0) {
        free(subject);
        return pc_no_memory(error);
    }
    subject->home = model->home;
    subject->site = model->site;
    subject->site.starts_enabled = early;
    subject->index = collection->subjects.count - 1;
    if (model->directory && (subject->directory = strdup(model->directory)) && model->cgroup)
        subject->cgroup = subject->directory + (model->cgroup - model->directory);
    int result = model->directory && !subject->directory
                     ? pc_no_memory(error)
                     : pc_collection_fill(collection, subject, NULL, error);
    if (result < 0)
        drop_subject(collection, subject);
    else if (added)
        *added = subject;
    return result;
}

int pc_collection_add_home(struct pc_collection *collection, enum pc_home home,
                           struct pcollect_error *error)
{
    struct pc_subject model = {.home = home, .site = {.pid = -1}};
    for (size_t i = 0; i < collection->plan->kernel_groups.count; i++)
        if (collection->plan->kernel_groups.items[i].home == home)
            return pc_collection_add(collection, &model, NULL, error);
    return 0;
}

void pc_collection_name(struct pc_collection *collection, const struct pc_subject *subject,
                        const char *comm)
{
    if (collection->consumer->kind->subject_named)
        collection->consumer->kind->subject_named(collection->consumer, subject, comm);
}

void pc_collection_remove(struct pc_collection *collection, struct pc_subject *subject)
{
    if (collection->running && collection->consumer->kind->subject_leaving)
        collection->consumer->kind->subject_leaving(collection->consumer, subject);
    drop_subject(collection, subject);
}

int pc_collection_start(struct pc_collection *collection, struct pcollect_error *error)
{
    int result = 0;
    collection->running = true;
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        subject->site.starts_enabled = false;
        for (size_t j = 0; result == 0 && j < subject->instances.count; j++)
            result = enable(collection, subject, subject->instances.items[j], error);
    }
    if (result == 0 && pc_collection_is_paused(collection))
        pc_collection_set_resting(collection, true);
    return result;
}

void pc_collection_switch(struct pc_collection *collection, bool on)
{
    for (size_t i = 0; i < collection->subjects.count; i++)
        for (size_t j = 0; j < collection->subjects.items[i]->instances.count; j++)
            if (!collection->subjects.items[i]->instances.items[j]->resting)
                pc_instance_switch(collection->subjects.items[i]->instances.items[j],
                                   collection->consumer, on);
}
