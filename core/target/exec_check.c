#include "core/target/exec_check.h"

#include "core/kernel/calls.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"

#define FIRST_WAIT_NS (4 * PC_MILLISECOND)
#define LONGEST_WAIT_NS PC_SECOND

void pc_witness_close(struct pc_witness *witness)
{
    if (!witness->context)
        return;
    pc_loop_set_timer(&witness->context->loop, &witness->look, 0);
    pc_perf_close(witness->fd);
    witness->context = NULL;
}

bool pc_witness_is_silent(struct pc_witness *witness)
{
    union pc_single_read faults;
    if (!witness->context || pc_perf_read(witness->fd, &faults, sizeof(faults)) != sizeof(faults))
        return false;
    if (faults.read.values[0] == 0)
        return faults.read.enabled_ns > 0;
    pc_witness_close(witness);
    return false;
}

bool pc_witness_has_waited(const struct pc_witness *witness)
{
    return witness->wait_ns >= LONGEST_WAIT_NS;
}

/* It must go early, or the command would pay for it at each fork and fault. */
static void look(void *context, uint64_t now_ns)
{
    struct pc_witness *witness = context;
    bool silent = pc_witness_is_silent(witness);
    witness->wait_ns *= 2;
    if (witness->context && !pc_witness_has_waited(witness))
        pc_loop_set_timer(&witness->context->loop, &witness->look, now_ns + witness->wait_ns);
    else if (silent)
        pc_log(witness->context, PCOLLECT_LOG_WARNING, "nothing is being counted: %s",
               PC_COMMAND_DROPPED);
}

int pc_witness_open(struct pc_witness *witness, struct pc_context *context,
                    const struct pc_site *site, struct pcollect_error *error)
{
    struct perf_event_attr attr = pc_idle_attr();
    if (witness->context)
        return 0;
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    int fd = pc_open_at(&attr, site, -1);
    /* Where this is denied, so are the command's own events. */
    if (fd < 0)
        return fd == -ENOMEM || fd == -EMFILE
                   ? pc_fail_system(error, fd, "cannot watch the command's start")
                   : 0;
    *witness = (struct pc_witness){context, fd, FIRST_WAIT_NS, {.fire = look, .context = witness}};
    pc_loop_set_timer(&context->loop, &witness->look, pc_clock_ns(CLOCK_MONOTONIC) + FIRST_WAIT_NS);
    return 0;
}
