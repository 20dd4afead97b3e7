/* Following tasks and cgroups through the trackers' records. */
#include "core/identity/identity.h"

#include "core/kernel/calls.h"
#include "core/target/thread.h"
#include "lib/base/namespaces.h"
#include "lib/recording/record_build.h"

#include <stdlib.h>

/* The bodies of the trackers' records. */
struct birth_or_end {
    int32_t pid, parent_pid, tid, parent_tid;
};

struct new_name {
    int32_t pid, tid;
    char text[];
};

struct new_cgroup {
    uint64_t id;
    char path[];
};

void pc_identity_init(struct pc_identity *identity, struct pc_collection *collection,
                      struct pc_series_table *table, struct pc_rings *rings)
{
    *identity = (struct pc_identity){
        .collection = collection, .plan = collection->plan, .table = table, .rings = rings};
    identity->needs_names = identity->plan->per & PC_PER_TASK;
    pc_task_tree_init(&identity->tasks, NULL);
    identity->tasks.thread_size = sizeof(struct pc_task);
}

void pc_identity_free(struct pc_identity *identity)
{
    if (!identity->plan)
        return;
    for (size_t i = 0; i < identity->trackers.count; i++) {
        pc_perf_close(identity->trackers.items[i]->feed.fd);
        free(identity->trackers.items[i]);
    }
    free(identity->trackers.items);
    pc_task_tree_free(&identity->tasks);
    pc_cgroup_index_free(&identity->cgroups);
    pc_map_free(&identity->ended);
    free(identity->ended_list.items);
    pc_arena_free(&identity->ended_arena);
}

struct pc_task *pc_identity_task(struct pc_identity *identity, pid_t pid, pid_t tid)
{
    if (identity->picks_tasks || tid <= 0)
        return pc_identity_known_task(identity, tid);
    return (struct pc_task *)pc_task_tree_thread(&identity->tasks, pid, tid);
}

/* ---- The ends of threads and processes ---- */

/* In the map of those that have ended, a process's number is negative. */
static bool has_ended(const struct pc_identity *identity, pid_t key)
{
    return pc_map_get(&identity->ended, &key, sizeof(key));
}

/* Without memory, a row merely stays. */
static void note_end(struct pc_identity *identity, pid_t key)
{
    /* In a run with one total, no task that ends after so many can have a series of its own. */
    bool is_full = !identity->plan->interval_ns &&
                   identity->table->found_count >= identity->plan->max_series &&
                   identity->ended.count / 4 >= identity->plan->max_series;
    if (is_full || has_ended(identity, key))
        return;
    pid_t *kept = pc_arena_copy(&identity->ended_arena, &key, sizeof(key));
    if (kept && PC_PUSH(&identity->ended_list, key) == 0)
        pc_map_put(&identity->ended, kept, sizeof(key), kept);
}

static void note_ends(struct pc_identity *identity, const struct pc_task *task)
{
    if (identity->plan->per & PCOLLECT_PER_THREAD)
        note_end(identity, task->thread.tid);
    if ((identity->plan->per & PCOLLECT_PER_PROCESS) && !task->thread.process->living)
        note_end(identity, -task->thread.process->pid);
}

void pc_identity_recall_end(struct pc_identity *identity, pid_t thread, pid_t process)
{
    const struct pc_process *known =
        pc_map_get(&identity->tasks.processes, &process, sizeof(process));
    if (thread)
        note_end(identity, thread);
    if (process && !(known && known->living))
        note_end(identity, -process);
}

void pc_identity_end_task(struct pc_identity *identity, struct pc_task *task, uint64_t time_ns)
{
    pc_task_tree_end(&identity->tasks, &task->thread, time_ns);
    note_ends(identity, task);
}

static struct pc_task *take_end(struct pc_identity *identity, const struct birth_or_end *end,
                                uint64_t time_ns)
{
    identity->latest_end_ns = time_ns;
    if (!identity->keeps_ended)
        pc_identity_forget_ended(identity);
    struct pc_task *task = pc_identity_known_task(identity, end->tid);
    if (task && !task->thread.ended)
        pc_identity_end_task(identity, task, time_ns);
    return task;
}

/* ---- Births and names ---- */

static struct pc_task_facts inherit(const struct pc_identity *identity,
                                    const struct pc_task *parent, const struct birth_or_end *birth)
{
    struct pc_task_facts facts = {.parent = birth->parent_tid};
    bool is_thread = birth->pid != birth->tid;
    if (parent) {
        facts.cgroup = parent->facts.maybe_moved ? 0 : parent->facts.cgroup;
        if (identity->plan->settings->target != PC_TARGET_THREADS)
            facts.membership = parent->facts.membership;
        if (is_thread && (identity->plan->per & PCOLLECT_PER_PROCESS))
            facts.reused_in = parent->facts.reused_in;
    }
    if (has_ended(identity, birth->tid) || (!is_thread && has_ended(identity, -birth->pid)))
        facts.reused_in = identity->table->intervals + 1;
    return facts;
}

static struct pc_task *take_birth(struct pc_identity *identity, const struct birth_or_end *birth)
{
    const struct pc_task *parent = pc_identity_known_task(identity, birth->parent_tid);
    struct pc_task *task = pc_identity_known_task(identity, birth->tid);
    struct pc_task_facts facts = inherit(identity, parent, birth);
    if (birth->tid <= 0 || (identity->picks_tasks && !facts.membership && !task))
        return NULL;
    /* The survey at the start has found it, a moment after its birth. */
    if (task && !task->thread.ended && task->facts.membership == PC_TASK_INSIDE)
        return task;
    identity->stale |= pc_task_tree_fork(&identity->tasks, birth->pid, birth->tid,
                                         birth->parent_pid, birth->parent_tid, false) < 0;
    if ((task = pc_identity_known_task(identity, birth->tid)))
        task->facts = facts;
    return task;
}

/* A thread that executes a program ends the others, and takes the number of their leader. No record
 * tells of the end of its own number. */
static void end_other_threads(struct pc_identity *identity, const struct pc_task *survivor,
                              uint64_t time_ns)
{
    const struct pc_process *process = survivor->thread.process;
    for (struct pc_thread *thread = TAILQ_FIRST(&identity->tasks.living), *next;
         thread && process->living > 1; thread = next) {
        next = TAILQ_NEXT(thread, link);
        if (thread->process == process && thread != &survivor->thread)
            pc_identity_end_task(identity, (struct pc_task *)thread, time_ns);
    }
}

static struct pc_task *take_name(struct pc_identity *identity, const struct new_name *name,
                                 bool exec, uint64_t time_ns)
{
    struct pc_task *task = pc_identity_task(identity, name->pid, name->tid);
    if (!task)
        return NULL;
    struct pc_task_facts facts = task->facts;
    bool joins = exec && facts.membership == PC_TASK_AWAITS_EXEC;
    /* A command's own trackers first hear of it here, and nothing was counted before. */
    bool is_first = !task->thread.named && !identity->on_cpus;
    if (joins || (!is_first && strncmp(task->thread.comm, name->text, PC_COMM_SIZE) != 0)) {
        facts.renamed_ns = time_ns;
        facts.earlier_membership = facts.membership;
        strncpy(facts.earlier_name, task->thread.named ? task->thread.comm : PC_UNKNOWN_NAME,
                PC_COMM_SIZE);
    }
    if (joins)
        facts.membership = PC_TASK_INSIDE;
    identity->stale |=
        pc_task_tree_rename(&identity->tasks, name->pid, name->tid, name->text, exec) < 0;
    if (!(task = pc_identity_known_task(identity, name->tid)))
        return NULL;
    task->facts = facts;
    if (exec)
        end_other_threads(identity, task, time_ns);
    return task;
}

static bool ends_a_text(const void *body, size_t size, size_t offset)
{
    return size > offset && memchr((const char *)body + offset, 0, size - offset);
}

struct pc_task *pc_identity_take(struct pc_identity *identity,
                                 const struct perf_event_header *record, uint64_t time_ns)
{
    const void *body = record + 1;
    const struct new_cgroup *cgroup = body;
    size_t size = record->size - sizeof(*record) - sizeof(struct pc_sample_id);
    if (record->type == PERF_RECORD_FORK && size >= sizeof(struct birth_or_end))
        return take_birth(identity, body);
    if (record->type == PERF_RECORD_EXIT && size >= sizeof(struct birth_or_end))
        return take_end(identity, body, time_ns);
    if (record->type == PERF_RECORD_COMM && ends_a_text(body, size, sizeof(struct new_name)))
        return take_name(identity, body, record->misc & PERF_RECORD_MISC_COMM_EXEC, time_ns);
    if (record->type == PERF_RECORD_CGROUP && identity->cgroups.plan &&
        ends_a_text(body, size, sizeof(*cgroup)))
        identity->stale |= pc_cgroup_index_add(&identity->cgroups, cgroup->id, cgroup->path) < 0;
    identity->stale |= record->type == PERF_RECORD_LOST && !identity->rings->counts_losses;
    return NULL;
}

bool pc_identity_look_up_name(struct pc_identity *identity, struct pc_task *task)
{
    char name[PC_COMM_SIZE];
    if (!identity->has_proc || !pc_thread_name(-1, task->thread.tid, name))
        return false;
    memcpy(task->thread.comm, name, sizeof(name));
    return task->thread.named = true;
}

/* ---- Describing ---- */

static const char *name_without_number(const struct pc_identity *identity, pid_t tid)
{
    static const char exited[PC_COMM_SIZE] = PC_EXITED_NAME, idle[PC_COMM_SIZE] = "swapper",
                      outside[PC_COMM_SIZE] = PC_OUTSIDE_NAME,
                      unknown[PC_COMM_SIZE] = PC_UNKNOWN_NAME;
    if (tid)
        return tid < 0 ? exited : unknown;
    return identity->in_first_namespace ? idle : outside;
}

static const char *name_of(struct pc_identity *identity, struct pc_task *task)
{
    if (!task->thread.named && (task->thread.ended || !pc_identity_look_up_name(identity, task))) {
        strncpy(task->thread.comm, PC_UNKNOWN_NAME, PC_COMM_SIZE);
        task->thread.named = true;
    }
    return task->thread.comm;
}

const char *pc_identity_name(struct pc_identity *identity, struct pc_task *task, pid_t tid)
{
    return task ? name_of(identity, task) : name_without_number(identity, tid);
}

void pc_identity_describe(struct pc_identity *identity, struct pc_task *task, pid_t tid,
                          struct pc_origin *origin)
{
    unsigned per = identity->plan->per;
    origin->thread = origin->process = 0;
    origin->comm = NULL;
    if (!(per & PC_PER_TASK))
        return;
    /* The series of its number is another task's until the interval ends. */
    if (!task || task->facts.reused_in > identity->table->intervals) {
        origin->comm = name_without_number(identity, tid);
        return;
    }
    pid_t pid = task->thread.process->pid;
    origin->thread = per & PCOLLECT_PER_THREAD ? task->thread.tid : 0;
    origin->process = per & PCOLLECT_PER_PROCESS ? pid : 0;
    /* A task runs on for a moment after its exit record, perhaps into the next interval. */
    if (task->thread.ended)
        note_ends(identity, task);
    if (!(per & (PCOLLECT_PER_THREAD | PCOLLECT_PER_COMM)) && pid != task->thread.tid)
        task = pc_identity_known_task(identity, pid) ?: task;
    origin->comm = name_of(identity, task);
}
