#include "core/target/command.h"

#include "core/collection/gaps.h"
#include "core/kernel/calls.h"
#include "core/open/trial.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#define TIME_SLACK_NS (50 * PC_MILLISECOND)
enum { TIME_FACTOR = 2 };

static int add_cgroup(struct pc_command *command, struct pc_collection *collection,
                      const struct pc_site *inherited, struct pcollect_error *error)
{
    struct pc_command_cgroup *cgroup = &command->cgroup;
    struct pc_findings *findings = collection->findings;
    /* No cgroup is made for events that the kernel would refuse anyway. */
    int result = pc_try_unopened_events(findings, PC_HOME_COMMAND_CGROUP, error);
    const struct pc_event *event = pc_first_unopened_event(findings, PC_HOME_COMMAND_CGROUP);
    if (result < 0 || !event)
        return result;
    if ((result = pc_command_cgroup_make(cgroup, error)) == 0) {
        struct pc_subject model = {.home = PC_HOME_COMMAND_CGROUP,
                                   .site = {.pid = -1, .cgroup = true},
                                   .directory = cgroup->directory};
        result = pc_collection_add(collection, &model, NULL, error);
        if (result == -ENOLINK && pc_command_cgroup_awaken())
            result = pc_collection_add(collection, &model, NULL, error);
        return result
                   ?: pc_escape_check_open(&command->escape_check, collection->plan->context,
                                           cgroup, inherited, error);
    }
    if (result == -EROFS || result == -EPERM)
        error->code = -EACCES;
    for (result = 0; result == 0 && event;
         event = pc_first_unopened_event(findings, PC_HOME_COMMAND_CGROUP))
        result = pc_findings_refuse(findings, event, error);
    return result;
}

int pc_command_add(struct pc_command *command, struct pc_collection *collection,
                   struct pc_subject **inherited, struct pcollect_error *error)
{
    /* The command's events sit, disabled, on this thread; its child's copies start at exec. */
    static const struct pc_subject model = {
        .site = {.cpu = -1, .inherit = true, .enable_on_exec = true}};
    int result = pc_collection_add(collection, &model, inherited, error)
                     ?: add_cgroup(command, collection, &model.site, error);
    if (result == 0 && pc_family_watch_follow(&command->watch, collection) < 0)
        return pc_no_memory(error);
    /* A recording has a cross-check of its own. */
    if (result == 0 && !command->timed && collection->plan->needs.gives_readings) {
        command->clock = pc_open_idle(&model.site, -1);
        command->timed = command->clock >= 0;
    }
    return result ?: pc_family_watch_open(&command->watch, collection, error);
}

bool pc_command_was_dropped(const struct pc_command *command)
{
    return command->watch.family.dropped_ns && command->watch.family.execs == 1;
}

/* The kernel's account of a process includes its fork, exec and exit, in which it is not counted,
 * and may book all of a short life as user time. So only a large difference means something. */
void pc_command_check_time(struct pc_command *command, uint64_t user_ns, uint64_t started_ns)
{
    union pc_single_read clock;
    struct pcollect_error reason;
    pc_family_watch_drain(&command->watch);
    if (!command->timed || command->watch.told ||
        pc_perf_read(command->clock, &clock, sizeof(clock)) != sizeof(clock))
        return;
    uint64_t counted_ns = clock.read.running_ns - command->earlier_runs_ns;
    command->earlier_runs_ns = clock.read.running_ns;
    if (user_ns <= TIME_FACTOR * counted_ns + TIME_SLACK_NS)
        return;
    pc_fail(&reason, 0, "the command took %llu ms of user time, but was counted for only %llu ms",
            (unsigned long long)(user_ns / PC_MILLISECOND),
            (unsigned long long)(counted_ns / PC_MILLISECOND));
    for (size_t i = 0; i < command->watch.followers.count; i++)
        pc_gap_report_everywhere(command->watch.followers.items[i], NULL, started_ns,
                                 reason.message);
}

void pc_command_look_for_escapes(struct pc_command *command, struct pc_collection *collection,
                                 uint64_t since_ns)
{
    for (size_t i = 0; command->cgroup.directory && i < collection->subjects.count; i++) {
        struct pc_subject *subject = collection->subjects.items[i];
        if (subject->home == PC_HOME_COMMAND_CGROUP &&
            pc_escape_check_has_escaped(&command->escape_check))
            pc_gap_begin(
                collection, subject, NULL, since_ns,
                "a task of the command has left the cgroup by which this event follows it");
    }
}

void pc_command_free(struct pc_command *command)
{
    pc_escape_check_close(&command->escape_check);
    pc_family_watch_close(&command->watch);
    if (command->timed)
        pc_perf_close(command->clock);
    pc_command_cgroup_remove(&command->cgroup);
}
