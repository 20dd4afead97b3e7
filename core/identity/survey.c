/* What records cannot tell: the tasks and cgroups that were there before the trackers, those whose
 * records were lost, and the removal of a cgroup. */
#include "core/collection/gaps.h"
#include "core/identity/identity.h"
#include "core/open/refusal.h"
#include "core/target/thread.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_OF_ONE_THREAD = 3 };

struct survey {
    struct pc_identity *identity;
    pid_t pid;
    int threads; /* its folder of those */
};

static int add_thread(const struct survey *survey, pid_t tid)
{
    struct pc_identity *identity = survey->identity;
    char name[PC_COMM_SIZE];
    if (!pc_thread_name(survey->threads, tid, name))
        return 0;
    struct pc_task *task = pc_identity_known_task(identity, tid);
    if (task && task->thread.ended && task->thread.process->pid == survey->pid)
        return 0; /* a zombie */
    if (pc_task_tree_rename(&identity->tasks, survey->pid, tid, name, false) < 0)
        return -ENOMEM;
    if (pc_plan_follows_tasks(identity->plan))
        pc_identity_known_task(identity, tid)->facts.membership = PC_TASK_INSIDE;
    return 0;
}

static int add_listed_thread(void *survey, const struct dirent *entry)
{
    return add_thread(survey, (pid_t)strtol(entry->d_name, NULL, 10));
}

/* A process that ends meanwhile, or that we may not look at, is passed over. */
static int add_process(struct pc_identity *identity, pid_t pid)
{
    char path[32];
    struct stat folder;
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    /* Most have one thread, which the folder's links tell at a third of the cost of a listing. */
    if (stat(path, &folder) == 0 && folder.st_nlink == LINKS_OF_ONE_THREAD)
        return add_thread(&(struct survey){identity, pid, -1}, pid);
    struct survey survey = {identity, pid, open(path, O_PATH | O_CLOEXEC)};
    int result = survey.threads < 0
                     ? -errno
                     : pc_list_directory(survey.threads, ".", add_listed_thread, &survey);
    pc_close(&survey.threads);
    return result == -ENOMEM || result == -EMFILE ? result : 0;
}

static int add_listed_process(void *identity, const struct dirent *entry)
{
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    return pid > 0 ? add_process(identity, pid) : 0;
}

static int add_named_tasks(struct pc_identity *identity)
{
    const struct pc_group_settings *settings = identity->plan->settings;
    int result = 0;
    for (size_t i = 0; result == 0 && i < settings->id_count; i++) {
        struct survey survey = {identity, pc_process_of(settings->ids[i]), -1};
        result = settings->target == PC_TARGET_THREADS ? add_thread(&survey, settings->ids[i])
                                                       : add_process(identity, survey.pid);
    }
    /* After a reload, the children that they have started since the run began are subjects too. */
    for (size_t i = 0; result == 0 && i < identity->collection->subjects.count; i++) {
        pid_t tid = identity->collection->subjects.items[i]->site.pid;
        if (settings->target == PC_TARGET_PROCESSES && tid > 0 &&
            !pc_identity_known_task(identity, tid))
            result = add_process(identity, pc_process_of(tid));
    }
    return result;
}

/* Like events that are enabled on exec, the command inherits its place from this thread. */
static int await_command(struct pc_identity *identity)
{
    struct pc_task *task =
        (struct pc_task *)pc_task_tree_thread(&identity->tasks, getpid(), gettid());
    if (task)
        task->facts.membership = PC_TASK_AWAITS_EXEC;
    return task ? 0 : -ENOMEM;
}

static int survey_machine(struct pc_identity *identity)
{
    int result = identity->cgroups.plan ? pc_cgroup_index_walk(&identity->cgroups) : 0;
    if (result < 0 || pc_plan_follows_tasks(identity->plan) || !identity->has_proc ||
        !identity->needs_names)
        return result;
    return pc_list_directory(AT_FDCWD, "/proc", add_listed_process, identity);
}

int pc_identity_start(struct pc_identity *identity)
{
    if (identity->started)
        return 0;
    identity->started = true;
    identity->in_first_namespace = pc_in_first_pid_namespace();
    identity->has_proc = pc_proc_is_ours();
    identity->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (identity->picks_tasks && identity->plan->settings->target == PC_TARGET_COMMAND &&
        await_command(identity) < 0)
        return -ENOMEM;
    return add_named_tasks(identity) ?: survey_machine(identity);
}

static void check_living_tasks(struct pc_identity *identity)
{
    struct pc_thread *latest = TAILQ_LAST(&identity->tasks.ended, pc_thread_list);
    uint64_t time_ns = latest ? latest->end_time : 0;
    for (struct pc_thread *thread = TAILQ_FIRST(&identity->tasks.living), *next; thread;
         thread = next) {
        struct pc_task *task = (struct pc_task *)thread;
        next = TAILQ_NEXT(thread, link);
        task->facts.maybe_moved = true;
        if (thread->tid > 0 && pc_task_is_gone(thread->tid))
            pc_identity_end_task(identity, task, time_ns);
        else if (thread->named && pc_plan_follows_tasks(identity->plan))
            pc_identity_look_up_name(identity, task);
    }
}

static void make_up_for_losses(struct pc_identity *identity)
{
    pc_gap_report_everywhere(identity->collection, NULL, identity->interval_started_ns,
                             "records of new tasks, names or cgroups were missed, because a ring "
                             "was full or a CPU came online");
    identity->lost_members |=
        (identity->picks_tasks || pc_plan_uses(identity->plan, PC_METHOD_EXITS)) &&
        identity->plan->settings->target != PC_TARGET_THREADS;
    check_living_tasks(identity);
    identity->removals++;
    identity->stale = survey_machine(identity) < 0 || identity->blind;
}

static void end_cgroup(void *table, const char *path)
{
    pc_series_end(table, &(struct pc_origin){.cgroup = path});
}

/* A thread that has executed a program lives on under the number of a leader that has ended. */
static void end_tasks(struct pc_identity *identity)
{
    for (size_t i = 0; i < identity->ended_list.count; i++) {
        pid_t key = identity->ended_list.items[i];
        const struct pc_task *task = pc_identity_known_task(identity, abs(key));
        if (task && !task->thread.ended && task->facts.reused_in <= identity->table->intervals)
            continue;
        pc_series_end(identity->table, &(struct pc_origin){.thread = key, .process = -key});
    }
    identity->ended_list.count = 0;
    pc_map_free(&identity->ended);
    pc_arena_free(&identity->ended_arena);
}

void pc_identity_end_interval(struct pc_identity *identity)
{
    if (identity->stale)
        make_up_for_losses(identity);
    if (identity->lost_members)
        pc_gap_report_everywhere(
            identity->collection, NULL, identity->interval_started_ns,
            "records were missed that may have told of new threads or children");
    if (identity->cgroups.plan && !pc_cgroup_index_is_sound(&identity->cgroups))
        pc_gap_report_everywhere(identity->collection, NULL, identity->interval_started_ns,
                                 PC_NO_CGROUP_STATE);
    end_tasks(identity);
    if (identity->cgroups.plan)
        identity->removals +=
            pc_cgroup_index_sweep(&identity->cgroups, end_cgroup, identity->table);
    identity->interval_started_ns = pc_clock_ns(CLOCK_MONOTONIC);
}
