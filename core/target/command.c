#include "core/target/command.h"

#include "core/collection/gaps.h"
#include "core/open/trial.h"

#include <errno.h>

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
    return result
               ?: pc_exec_check_open(&command->exec_check, collection->plan->context, &model.site,
                                     error);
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
    pc_exec_check_close(&command->exec_check);
    pc_command_cgroup_remove(&command->cgroup);
}
