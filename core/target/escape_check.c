#include "core/target/escape_check.h"

#include "core/kernel/calls.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/number.h"

#include <stdio.h>
#include <stdlib.h>

/* The two clocks start and stop at different points of each switch between tasks. */
#define TIME_SLACK_NS (10 * PC_MILLISECOND)

static int open_faults(struct pc_escape_check *check, const struct pc_site *site)
{
    struct perf_event_attr attr = pc_idle_attr();
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    int fd = PC_RESERVE(&check->fds, check->fds.count + 1) ?: pc_open_at(&attr, site, -1);
    if (fd < 0)
        return fd == -ENODEV ? 0 : fd; /* that CPU has just left */
    check->fds.items[check->fds.count++] = fd;
    return site->enable_on_exec ? 0 : pc_perf_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
}

static int open_on_cgroup(struct pc_escape_check *check, struct pc_context *context,
                          const struct pc_command_cgroup *cgroup)
{
    int result = 0;
    PC_EACH_CPU (cpu, &context->topology.online)
        result =
            result
                ?: open_faults(check,
                               &(struct pc_site){.pid = cgroup->fd, .cpu = cpu, .cgroup = true});
    return result;
}

static int open_moves(struct pc_context *context, const struct pc_command_cgroup *cgroup,
                      const struct pc_site *inherited)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr), .type = PERF_TYPE_TRACEPOINT, .read_format = PC_READ_FORMAT};
    char text[128];
    uint64_t id;
    if (pc_sysfs_read_text(&context->sysfs,
                           PC_TRACING_DIRECTORY "/events/cgroup/cgroup_attach_task/id", text,
                           sizeof(text)) < 0 ||
        pc_parse_u64(text, &id) < 0)
        return -1;
    attr.config = id;
    snprintf(text, sizeof(text), "%s!(dst_path ~ \"*/%s*\")", cgroup->v1 ? "" : "dst_root == 0 && ",
             basename(cgroup->directory));
    int fd = pc_open_at(&attr, inherited, -1);
    if (fd < 0 || pc_perf_ioctl(fd, PERF_EVENT_IOC_SET_FILTER, (unsigned long)text) == 0)
        return fd;
    pc_perf_close(fd);
    return -1;
}

int pc_escape_check_open(struct pc_escape_check *check, struct pc_context *context,
                         const struct pc_command_cgroup *cgroup, const struct pc_site *inherited,
                         struct pcollect_error *error)
{
    if (check->fds.count)
        return 0;
    check->moves = -1;
    int result = pc_topology_load(&context->topology) ?: open_faults(check, inherited);
    result = result ?: open_on_cgroup(check, context, cgroup);
    if (result < 0)
        return pc_fail_system(error, result, "cannot watch the command's cgroup");
    check->moves = open_moves(context, cgroup, inherited);
    return 0;
}

static struct pc_escape_tally sum_of(const int *fds, size_t count)
{
    struct pc_escape_tally sum = {0};
    for (size_t i = 0; i < count; i++) {
        union pc_single_read one;
        if (fds[i] >= 0 && pc_perf_read(fds[i], &one, sizeof(one)) == sizeof(one)) {
            sum.count += one.read.values[0];
            sum.running_ns += one.read.running_ns;
        }
    }
    return sum;
}

void pc_escape_check_follow_cpus(struct pc_escape_check *check, struct pc_context *context,
                                 const struct pc_command_cgroup *cgroup)
{
    if (!check->fds.count)
        return;
    while (check->fds.count > 1)
        pc_perf_close(check->fds.items[--check->fds.count]);
    /* What cannot be opened makes the command seem to have left, which is a gap all the same. */
    open_on_cgroup(check, context, cgroup);
    check->before = sum_of(check->fds.items, 1);
}

/* The inherited event is read first, so that what happens meanwhile can only hide an escape. */
bool pc_escape_check_has_escaped(struct pc_escape_check *check)
{
    if (check->escaped || !check->fds.count)
        return check->escaped;
    struct pc_escape_tally anywhere = sum_of(check->fds.items, 1);
    struct pc_escape_tally inside = sum_of(check->fds.items + 1, check->fds.count - 1);
    return check->escaped = sum_of(&check->moves, 1).count ||
                            anywhere.count > check->before.count + inside.count ||
                            anywhere.running_ns >
                                check->before.running_ns + 2 * inside.running_ns + TIME_SLACK_NS;
}

void pc_escape_check_close(struct pc_escape_check *check)
{
    if (check->fds.count && check->moves >= 0)
        pc_perf_close(check->moves);
    while (check->fds.count)
        pc_perf_close(check->fds.items[--check->fds.count]);
    free(check->fds.items);
    *check = (struct pc_escape_check){0};
}
