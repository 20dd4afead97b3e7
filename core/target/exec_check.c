#include "core/target/exec_check.h"

#include "core/kernel/calls.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#define FIRST_WAIT_NS (4 * PC_MILLISECOND)
#define LONGEST_WAIT_NS PC_SECOND

void pc_exec_check_close(struct pc_exec_check *check)
{
    if (!check->context)
        return;
    pc_loop_set_timer(&check->context->loop, &check->look, 0);
    pc_perf_close(check->fd);
    check->context = NULL;
}

bool pc_exec_check_is_silent(struct pc_exec_check *check)
{
    union pc_single_read faults;
    if (!check->context || pc_perf_read(check->fd, &faults, sizeof(faults)) != sizeof(faults))
        return false;
    if (faults.read.values[0] == 0)
        return faults.read.enabled_ns > 0;
    pc_exec_check_close(check);
    return false;
}

bool pc_exec_check_has_waited(const struct pc_exec_check *check)
{
    return check->wait_ns >= LONGEST_WAIT_NS;
}

/* It must go early, or the command would pay for it at each fork and fault. */
static void look(void *context, uint64_t now_ns)
{
    struct pc_exec_check *check = context;
    bool silent = pc_exec_check_is_silent(check);
    check->wait_ns *= 2;
    if (check->context && !pc_exec_check_has_waited(check))
        pc_loop_set_timer(&check->context->loop, &check->look, now_ns + check->wait_ns);
    else if (silent)
        pc_log(check->context, PCOLLECT_LOG_WARNING, "nothing is being counted: %s",
               PC_COMMAND_DROPPED);
}

int pc_exec_check_open(struct pc_exec_check *check, struct pc_context *context,
                       const struct pc_site *site, struct pcollect_error *error)
{
    struct perf_event_attr attr = pc_idle_attr();
    if (check->context)
        return 0;
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    int fd = pc_open_at(&attr, site, -1);
    /* Where this is denied, so are the command's own events. */
    if (fd < 0)
        return fd == -ENOMEM || fd == -EMFILE
                   ? pc_fail_system(error, fd, "cannot watch the command's start")
                   : 0;
    *check = (struct pc_exec_check){context, fd, FIRST_WAIT_NS, {.fire = look, .context = check}};
    pc_loop_set_timer(&context->loop, &check->look, pc_clock_ns(CLOCK_MONOTONIC) + FIRST_WAIT_NS);
    return 0;
}
