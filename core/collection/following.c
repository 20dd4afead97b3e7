#include "core/collection/following.h"

#include "core/collection/descendants.h"
#include "core/collection/gaps.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <stdlib.h>

#define LOOK_INTERVAL_NS PC_SECOND
#define TASKS_MISSED                                                                               \
    "its code was replaced, and not every thread and child of the target could be followed there"

enum { TRIES_AMID_FORKS = 4 };

struct follower {
    struct pcollect_follower table; /* first, so that the table leads back here */
    struct pc_collection *collection;
    const struct pc_event *event;
    const char *lasting; /* why part of the target is missed from now on, or NULL */
};

struct pc_following {
    struct pc_timer timer;
    uint64_t started_ns; /* on the boot clock, as /proc has the starts of processes */
    uint64_t looked_ns;
    size_t count;
    struct follower followers[];
};

static bool holds(const struct pc_instance *instance, const struct pc_event *event)
{
    for (size_t i = 0; i < instance->kernel_group->count; i++)
        if (instance->kernel_group->events[i] == event)
            return true;
    return false;
}

static void missed(struct pcollect_follower *table, const char *reason)
{
    const struct follower *follower = (struct follower *)table;
    struct pc_collection *collection = follower->collection;
    if (collection->running)
        pc_gap_report_everywhere(collection, follower->event, collection->following->looked_ns,
                                 reason);
}

static bool are_among(const struct pc_carriers *later, const struct pc_carriers *earlier)
{
    /* Both lists are in the order of /proc. */
    size_t at = 0;
    for (size_t i = 0; i < later->threads.count; i++) {
        while (at < earlier->threads.count &&
               earlier->threads.items[at].tid != later->threads.items[i].tid)
            at++;
        if (at == earlier->threads.count)
            return false;
    }
    return true;
}

static void drop_from_tasks(struct pc_collection *collection, const struct pc_form *form)
{
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        for (size_t j = subject->instances.count; j-- > 0;)
            if (subject->instances.items[j]->form == form && subject->instances.items[j]->task)
                pc_collection_drop_instance(collection, subject, j);
    }
}

/* Running threads inherit nothing more, so each is given the form by itself. All are listed before
 * any has it, so none gets it twice. One that starts meanwhile may or may not have inherited it, so
 * then all is done again. Returns false if some may have been left out. */
static bool open_on_carriers(struct pc_collection *collection, const struct pc_form *form)
{
    uint64_t since_ns = collection->following->started_ns;
    bool whole = false, settled = false;
    for (int i = 0; !settled && i < TRIES_AMID_FORKS; i++) {
        struct pc_carriers before = {0}, after = {0};
        drop_from_tasks(collection, form);
        whole = pc_find_carriers(collection, since_ns, &before) == 0 && !before.incomplete;
        for (size_t j = 0; j < before.threads.count; j++)
            whole &= pc_collection_open_on_task(collection, before.threads.items[j].subject, form,
                                                before.threads.items[j].tid) == 0;
        settled = pc_find_carriers(collection, since_ns, &after) == 0 && are_among(&after, &before);
        free(before.threads.items);
        free(after.threads.items);
    }
    return whole && settled;
}

static bool open_form(struct pc_collection *collection, const struct pc_form *form)
{
    enum pc_home home = pc_plan_group_of(collection->plan, form->event)->home;
    bool inherited = false, whole = true;
    for (size_t i = 0; i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        struct pcollect_error error;
        if (subject->home != home)
            continue;
        inherited |= subject->site.inherit;
        int result = subject->site.pid <= 0 ? pc_collection_fill(collection, subject, NULL, &error)
                     : subject->site.inherit
                         ? 0
                         : pc_collection_open_on_task(collection, subject, form, subject->site.pid);
        whole &= result == 0 || result == -ESRCH;
    }
    return (!inherited || open_on_carriers(collection, form)) && whole;
}

static int add_form(struct pcollect_follower *table, const struct pcollect_event *source)
{
    struct follower *follower = (struct follower *)table;
    struct pc_collection *collection = follower->collection;
    struct pc_form *form = malloc(sizeof(*form));
    if (!form || PC_RESERVE(&collection->forms, collection->forms.count + 1) != 0) {
        free(form);
        return -ENOMEM;
    }
    *form = (struct pc_form){follower->event, source};
    collection->forms.items[collection->forms.count++] = form;
    if (!open_form(collection, form))
        follower->lasting = TASKS_MISSED;
    return 0;
}

static void close_form(struct follower *follower, struct pc_subject *subject,
                       const struct pc_form *form)
{
    struct pc_collection *collection = follower->collection;
    struct pc_consumer *consumer = collection->consumer;
    for (size_t i = subject->instances.count; i-- > 0;) {
        struct pc_instance *instance = subject->instances.items[i];
        if (instance->form != form || !holds(instance, follower->event))
            continue;
        if (instance->open && collection->running && consumer->kind->instance_leaving)
            consumer->kind->instance_leaving(consumer, subject, instance);
        if (form) {
            pc_collection_drop_instance(collection, subject, i);
            continue;
        }
        /* The planned instance stays, closed, and keeps the event's series in being. */
        pc_instance_close(instance, consumer);
        instance->superseded = true;
        if (instance->kernel_group->count > 1)
            pc_gap_begin(collection, subject, instance, pc_clock_ns(CLOCK_MONOTONIC),
                         "it is in braces with a probe whose code was replaced");
    }
}

static void remove_form(struct pcollect_follower *table, const struct pcollect_event *source)
{
    struct follower *follower = (struct follower *)table;
    struct pc_collection *collection = follower->collection;
    size_t at = 0;
    while (at < collection->forms.count && collection->forms.items[at]->source != source)
        at++;
    struct pc_form *form = at < collection->forms.count ? collection->forms.items[at] : NULL;
    if (source && !form)
        return;
    for (size_t i = 0; i < collection->subjects.count; i++)
        close_form(follower, collection->subjects.items[i], form);
    if (form)
        collection->forms.items[at] = collection->forms.items[--collection->forms.count];
    else
        collection->findings->events[follower->event->index].superseded = true;
    free(form);
}

void pc_following_look(struct pc_collection *collection)
{
    struct pc_following *following = collection->following;
    if (!following)
        return;
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    for (size_t i = 0; i < following->count; i++) {
        struct follower *follower = &following->followers[i];
        const struct pc_plugin *plugin = follower->event->plugin;
        if (plugin->source.look)
            plugin->source.look(plugin->state, &follower->event->source);
        if (follower->lasting)
            missed(&follower->table, follower->lasting);
    }
    following->looked_ns = now_ns;
}

/* A group may have no intervals, or long ones. */
static void look_regularly(void *context, uint64_t now_ns)
{
    struct pc_collection *collection = context;
    pc_following_look(collection);
    pc_loop_set_timer(&collection->plan->context->loop, &collection->following->timer,
                      now_ns + LOOK_INTERVAL_NS);
}

static int follow(struct pc_collection *collection, const struct pc_event *event,
                  struct pcollect_error *error)
{
    struct pc_plugin *plugin = event->plugin;
    struct follower *follower = &collection->following->followers[collection->following->count++];
    *follower = (struct follower){
        {sizeof(follower->table), missed, add_form, remove_form}, collection, event, NULL};
    int result = plugin->source.follow(plugin->state, &event->source, &follower->table);
    return pc_host_result(&plugin->host, result, error) < 0
               ? pc_fail_at(error, result, "%s", event->quantity->planned.name)
               : 0;
}

int pc_following_start(struct pc_collection *collection, struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    if (!plan->set_up.count)
        return 0;
    struct pc_following *following = collection->following =
        malloc(sizeof(*following) + plan->set_up.count * sizeof(struct follower));
    if (!following)
        return pc_no_memory(error);
    *following = (struct pc_following){.timer = {.fire = look_regularly, .context = collection},
                                       .started_ns = pc_clock_ns(CLOCK_BOOTTIME),
                                       .looked_ns = pc_clock_ns(CLOCK_MONOTONIC)};
    pc_loop_set_timer(&plan->context->loop, &following->timer,
                      following->looked_ns + LOOK_INTERVAL_NS);
    int result = 0;
    for (size_t i = 0; result == 0 && i < plan->events.count; i++) {
        const struct pc_event *event = plan->events.items[i];
        if (event->source.flags & PCOLLECT_EVENT_NEEDS_SET_UP && event->plugin->source.follow &&
            !pc_is_refused(collection->findings, event))
            result = follow(collection, event, error);
    }
    return result;
}

void pc_following_stop(struct pc_collection *collection)
{
    if (collection->following)
        pc_loop_set_timer(&collection->plan->context->loop, &collection->following->timer, 0);
    while (collection->forms.count)
        free(collection->forms.items[--collection->forms.count]);
    free(collection->forms.items);
    free(collection->following);
}
