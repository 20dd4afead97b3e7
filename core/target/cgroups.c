#include "core/target/cgroups.h"

#include "core/collection/gaps.h"
#include "core/target/cgroup_changes.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

/* Scans of a large hierarchy are spaced out, so that churn cannot crowd out the intervals. */
enum { REST_FOR_EACH_SCAN = 3 };
#define LONGEST_REST_NS (20 * PC_MILLISECOND)

struct known {
    ino_t inode; /* tells a cgroup from an earlier one of the same name */
    struct pc_subject *subject;
    uint64_t scan;
};

struct pc_cgroups {
    struct pc_collection *collection;
    struct pc_hierarchy hierarchy;
    struct pc_cgroup_changes changes;
    size_t new_match; /* the length of the latest directory of the walk if it is one, or 0 */
    PC_VECTOR(int) watches, old_watches; /* of this scan, and of the one before */
    PC_VECTOR(struct known *) known;
    struct pc_map by_inode;
    uint64_t scan, rested_ns;
    uint64_t scanned_ns; /* when the last scan began */
    struct pc_timer rescan;
    struct pcollect_error error;
};

static struct pc_cgroup_walk walk_for(const struct pc_plan *plan, void *context)
{
    struct pc_cgroup_walk walk = pc_walk_of_target(plan->settings, context);
    walk.nested = (plan->settings->per & PCOLLECT_PER_CGROUP) && plan->needs.gives_readings;
    return walk;
}

static int count_match(void *count, char *directory, const char *path, ino_t inode)
{
    (void)directory, (void)path, (void)inode;
    ++*(size_t *)count;
    return 0;
}

int pc_cgroups_count(const struct pc_plan *plan, size_t *count, struct pcollect_error *error)
{
    struct pc_hierarchy hierarchy;
    struct pc_cgroup_walk walk = walk_for(plan, count);
    walk.match = count_match;
    *count = 0;
    int result = pc_hierarchy_find(&hierarchy, plan, error);
    if (result < 0 && !plan->settings->cgroup_root)
        pc_fail_at(error, result, "%s", plan->settings->target_origin);
    if (result < 0)
        return result;
    result = pc_hierarchy_walk(&hierarchy, &walk);
    return result < 0 ? pc_fail_system(error, result, "cannot read %s", hierarchy.root) : 0;
}

static int stop_at_match(void *context, char *directory, const char *path, ino_t inode)
{
    (void)context, (void)directory, (void)path, (void)inode;
    return 1;
}

static bool has_no_cgroups(const struct pc_hierarchy *hierarchy)
{
    static const char *const any[] = {"*"};
    struct pc_cgroup_walk walk = {.globs = any, .glob_count = 1, .match = stop_at_match};
    return pc_hierarchy_walk(hierarchy, &walk) == 0;
}

int pc_cgroups_check_matches(const struct pc_plan *plan, struct pcollect_error *error)
{
    const struct pc_group_settings *settings = plan->settings;
    struct pc_hierarchy hierarchy;
    struct pc_cgroup_walk walk = walk_for(plan, NULL);
    walk.match = stop_at_match;
    int result = pc_hierarchy_find(&hierarchy, plan, error);
    if (result < 0 || pc_hierarchy_walk(&hierarchy, &walk) != 0)
        return result;
    if (hierarchy.whole || settings->cgroup_root) {
        pc_log(plan->context, PCOLLECT_LOG_WARNING,
               "group %s: nothing in %s matches %s yet; each cgroup is counted once it appears",
               settings->name, hierarchy.root, settings->target_text);
        return 0;
    }
    /* A container with cgroups of its own may be about to make more. */
    if (has_no_cgroups(&hierarchy) && (settings->only_containers || !settings->optional))
        return pc_fail(error, -ENODEV,
                       "%s: nothing matches %s, and " PC_ONLY_OWN_CGROUPS
                       ", or name this part as cgroup_root",
                       settings->target_origin, settings->target_text, hierarchy.root);
    pc_log(plan->context, PCOLLECT_LOG_WARNING,
           "group %s: nothing matches %s yet, and " PC_ONLY_OWN_CGROUPS, settings->name,
           settings->target_text, hierarchy.root);
    return 0;
}

bool pc_cgroups_exclude(const struct pc_plan *plan, pid_t tid)
{
    struct pc_buffer place = {0};
    struct pc_hierarchy hierarchy;
    struct pc_cgroup_walk walk = walk_for(plan, NULL);
    walk.match = stop_at_match;
    if (pc_hierarchy_find(&hierarchy, plan, NULL) == 0)
        pc_hierarchy_place_of(&hierarchy, tid, &place);
    bool outside = place.length && pc_buffer_string(&place) &&
                   pc_hierarchy_follow(&hierarchy, &walk, place.data) == 0;
    pc_buffer_free(&place);
    return outside;
}

/* Only v2 can vouch that nothing has run in a cgroup yet. */
static bool may_have_run(const char *directory)
{
    char path[PATH_MAX + 16], stat[1024];
    snprintf(path, sizeof(path), "%s/cpu.stat", directory);
    return pc_read_text(AT_FDCWD, path, stat, sizeof(stat)) < 0 ||
           strncmp(stat, "usage_usec 0\n", strlen("usage_usec 0\n")) != 0;
}

static int take_match(void *context, char *directory, const char *path, ino_t inode)
{
    struct pc_cgroups *cgroups = context;
    struct pc_collection *collection = cgroups->collection;
    struct known *known = pc_map_get(&cgroups->by_inode, &inode, sizeof(inode));
    cgroups->new_match = known ? 0 : strlen(directory);
    if (!known) {
        if (!(known = calloc(1, sizeof(*known))) || PC_PUSH(&cgroups->known, known) < 0) {
            free(known);
            return -ENOMEM;
        }
        known->inode = inode;
        if (pc_map_put(&cgroups->by_inode, &known->inode, sizeof(inode), known) < 0)
            return -ENOMEM;
    }
    known->scan = cgroups->scan;
    if (known->subject)
        return 0;
    struct pc_subject model = {
        .site = {.pid = -1, .cgroup = true}, .directory = directory, .cgroup = path};
    int result = pc_collection_add(collection, &model, &known->subject, &cgroups->error);
    if (result == 0 && collection->running && may_have_run(directory))
        pc_gap_report(collection, known->subject, NULL, cgroups->scanned_ns,
                      "tasks ran in a new cgroup before pcollect had found it");
    if (result == 0 && pc_cgroup_changes_found(&cgroups->changes, path) < 0)
        return -ENOMEM;
    if (result < 0 && result != -ESRCH)
        return result;
    cgroups->error.code = 0; /* an optional event, or a CPU that is leaving, may have set it */
    return 0;
}

static int watch_directory(void *context, const char *directory)
{
    struct pc_cgroups *cgroups = context;
    bool is_new, is_new_match = cgroups->new_match == strlen(directory);
    int watch = pc_cgroup_changes_watch(&cgroups->changes, directory, &is_new);
    cgroups->new_match = 0;
    if (watch == -ENOSPC)
        return pc_fail(&cgroups->error, -ENOSPC,
                       "too many cgroups to follow; raise the sysctl fs.inotify.max_user_watches");
    if (watch < 0 || !is_new || is_new_match)
        return watch < 0 ? watch : PC_PUSH(&cgroups->watches, watch);
    /* Nothing tells of what came and went in it before it was watched. */
    cgroups->changes.missed |= cgroups->collection->running && may_have_run(directory);
    return pc_cgroup_changes_found(&cgroups->changes, directory + strlen(cgroups->hierarchy.root))
               ?: PC_PUSH(&cgroups->watches, watch);
}

static int compare_watches(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* The kernel keeps the watch of a removed cgroup until it is told otherwise. */
static void drop_unused_watches(struct pc_cgroups *cgroups)
{
    __auto_type now = &cgroups->watches;
    if (now->count)
        qsort(now->items, now->count, sizeof(int), compare_watches);
    for (size_t i = 0; i < cgroups->old_watches.count; i++) {
        const int *watch = &cgroups->old_watches.items[i];
        if (!now->count || !bsearch(watch, now->items, now->count, sizeof(int), compare_watches))
            inotify_rm_watch(cgroups->changes.inotify, *watch);
    }
}

static bool is_still_there(const struct known *known)
{
    struct stat status;
    return stat(known->subject->directory, &status) == 0 && status.st_ino == known->inode;
}

static void drop_missing(struct pc_cgroups *cgroups)
{
    for (size_t i = cgroups->known.count; i-- > 0;) {
        struct known *known = cgroups->known.items[i];
        /* A scan that failed midway has not seen all that is there. */
        if (known->scan == cgroups->scan || (known->subject && is_still_there(known)))
            continue;
        if (known->subject)
            pc_collection_remove(cgroups->collection, known->subject);
        pc_map_remove(&cgroups->by_inode, &known->inode, sizeof(known->inode));
        cgroups->known.items[i] = cgroups->known.items[--cgroups->known.count];
        free(known);
    }
}

static void report_missed(struct pc_cgroups *cgroups)
{
    if (cgroups->changes.missed && cgroups->collection->running)
        pc_gap_report_everywhere(cgroups->collection, NULL, cgroups->scanned_ns,
                                 "a cgroup may have come and gone before pcollect had found it");
    cgroups->changes.missed = false;
}

static int scan(struct pc_cgroups *cgroups)
{
    struct pc_cgroup_walk walk = walk_for(cgroups->collection->plan, cgroups);
    walk.match = take_match;
    walk.enter = watch_directory;
    __auto_type spare = cgroups->old_watches;
    cgroups->old_watches = cgroups->watches;
    cgroups->watches = spare;
    cgroups->watches.count = 0;
    cgroups->scan++;
    cgroups->error.code = 0;
    pc_cgroup_changes_take(&cgroups->changes);
    uint64_t began_ns = pc_clock_ns(CLOCK_MONOTONIC);
    int result = pc_hierarchy_walk(&cgroups->hierarchy, &walk);
    report_missed(cgroups);
    cgroups->scanned_ns = began_ns;
    if (result == 0)
        drop_unused_watches(cgroups);
    drop_missing(cgroups);
    if (result < 0 && !cgroups->error.code)
        pc_fail_system(&cgroups->error, result, "cannot follow the cgroups in %s",
                       cgroups->hierarchy.root);
    return cgroups->error.code;
}

static void rescan(void *context, uint64_t now_ns)
{
    struct pc_cgroups *cgroups = context;
    struct pc_context *engine = cgroups->collection->plan->context;
    uint64_t started = pc_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (scan(cgroups) < 0) {
        pc_log(engine, PCOLLECT_LOG_ERROR, "%s", cgroups->error.message);
        pc_loop_set_timer(&engine->loop, &cgroups->rescan, now_ns + 10 * PC_SECOND);
    }
    uint64_t rest = REST_FOR_EACH_SCAN * (pc_clock_ns(CLOCK_THREAD_CPUTIME_ID) - started);
    cgroups->rested_ns = now_ns + (rest < LONGEST_REST_NS ? rest : LONGEST_REST_NS);
}

static void on_change(void *context, uint32_t events)
{
    struct pc_cgroups *cgroups = context;
    (void)events;
    bool changed = pc_cgroup_changes_take(&cgroups->changes);
    report_missed(cgroups);
    if (changed)
        pc_loop_set_timer(&cgroups->collection->plan->context->loop, &cgroups->rescan,
                          cgroups->rested_ns);
}

int pc_cgroups_follow(struct pc_cgroups **made, struct pc_collection *collection,
                      struct pcollect_error *error)
{
    const struct pc_plan *plan = collection->plan;
    struct pc_cgroups *cgroups = *made = calloc(1, sizeof(*cgroups));
    if (!cgroups)
        return pc_no_memory(error);
    cgroups->collection = collection;
    cgroups->rescan = (struct pc_timer){.fire = rescan, .context = cgroups};
    cgroups->rested_ns = 1;
    cgroups->changes =
        (struct pc_cgroup_changes){inotify_init1(IN_CLOEXEC | IN_NONBLOCK), &cgroups->hierarchy,
                                   .globs = walk_for(plan, NULL)};
    int result = cgroups->changes.inotify < 0
                     ? -errno
                     : pc_loop_watch(&plan->context->loop, cgroups->changes.inotify, EPOLLIN,
                                     on_change, cgroups);
    if (result < 0)
        return pc_fail_system(error, result, "cannot follow cgroups with inotify");
    if ((result = pc_hierarchy_find(&cgroups->hierarchy, plan, error)) < 0)
        return result;
    if (scan(cgroups) < 0)
        return pc_fail(error, cgroups->error.code, "%s", cgroups->error.message);
    return cgroups->known.count ? 0 : pc_cgroups_check_matches(plan, error);
}

void pc_cgroups_catch_up(struct pc_cgroups *cgroups)
{
    if (cgroups && (pc_cgroup_changes_take(&cgroups->changes) || cgroups->rescan.due_ns))
        rescan(cgroups, pc_clock_ns(CLOCK_MONOTONIC));
}

void pc_cgroups_free(struct pc_cgroups *cgroups)
{
    if (!cgroups)
        return;
    struct pc_loop *loop = &cgroups->collection->plan->context->loop;
    pc_loop_set_timer(loop, &cgroups->rescan, 0);
    pc_loop_unwatch(loop, cgroups->changes.inotify);
    pc_cgroup_changes_free(&cgroups->changes);
    for (size_t i = 0; i < cgroups->known.count; i++)
        free(cgroups->known.items[i]);
    free(cgroups->known.items);
    free(cgroups->watches.items);
    free(cgroups->old_watches.items);
    pc_map_free(&cgroups->by_inode);
    free(cgroups);
}
