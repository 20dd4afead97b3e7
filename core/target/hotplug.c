#include "core/target/hotplug.h"

#include "core/kernel/calls.h"
#include "core/open/event.h"
#include "lib/base/clock.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <linux/netlink.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#define LOOK_INTERVAL_NS (100 * PC_MILLISECOND)

enum { KERNEL_UEVENTS = 1, UEVENTS_PER_DISPATCH = 64 };

static void drop_sentinel(struct pc_hotplug *hotplug, size_t index)
{
    struct pc_sentinel *sentinel = &hotplug->sentinels.items[index];
    pc_perf_close(sentinel->member);
    pc_perf_close(sentinel->leader);
    *sentinel = hotplug->sentinels.items[--hotplug->sentinels.count];
}

static int post_sentinel(struct pc_hotplug *hotplug, int cpu)
{
    struct pc_site site = {.pid = -1, .cpu = cpu};
    if (PC_RESERVE(&hotplug->sentinels, hotplug->sentinels.count + 1) < 0)
        return -ENOMEM;
    int leader = pc_open_idle(&site, -1);
    int member = leader < 0 ? leader : pc_open_idle(&site, leader);
    if (member >= 0)
        hotplug->sentinels.items[hotplug->sentinels.count++] =
            (struct pc_sentinel){cpu, leader, member};
    else if (leader >= 0)
        pc_perf_close(leader);
    /* It is on its way out, though sysfs still lists it. */
    if (member == -ENODEV)
        pc_cpuset_remove(&hotplug->online, cpu);
    /* Where the kernel refuses these, it refuses the events too, with a better explanation. */
    return member == -ENOMEM || member == -EMFILE ? member : 0;
}

static int post_sentinels(struct pc_hotplug *hotplug)
{
    struct pc_cpuset missing = hotplug->guarded;
    int result = 0;
    pc_cpuset_intersect(&missing, &hotplug->online);
    for (size_t i = 0; i < hotplug->sentinels.count; i++)
        pc_cpuset_remove(&missing, hotplug->sentinels.items[i].cpu);
    PC_EACH_CPU (cpu, &missing)
        result = result ?: post_sentinel(hotplug, cpu);
    return result;
}

static void log_cpus(struct pc_hotplug *hotplug, const struct pc_cpuset *cpus, const char *news)
{
    PC_EACH_CPU (cpu, cpus)
        pc_log(hotplug->engine, PCOLLECT_LOG_INFO, "CPU %d %s", cpu, news);
}

/* Drivers have finished with a CPU only when the kernel announces the change. An earlier look may
 * have seen it half done, so an announcement is passed on even if nothing seems new. */
static void look(struct pc_hotplug *hotplug, uint64_t now_ns, bool announced)
{
    struct pc_topology *topology = &hotplug->engine->topology;
    uint64_t since_ns = hotplug->looked_ns;
    hotplug->looked_ns = now_ns;
    hotplug->next_look_ns = now_ns + LOOK_INTERVAL_NS;
    struct pc_cpuset lost = hotplug->online;
    pc_topology_refresh(topology, &hotplug->online_file);
    pc_cpuset_subtract(&lost, &topology->online);
    for (size_t i = hotplug->sentinels.count; i-- > 0;) {
        uint64_t read[sizeof(struct pc_group_read) / sizeof(uint64_t) + 2];
        const struct pc_sentinel *sentinel = &hotplug->sentinels.items[i];
        if (pc_perf_read(sentinel->leader, read, sizeof(read)) != sizeof(read)) {
            pc_cpuset_add(&lost, sentinel->cpu);
            drop_sentinel(hotplug, i);
        }
    }
    struct pc_cpuset stayed = hotplug->online;
    pc_cpuset_subtract(&stayed, &lost);
    hotplug->online = topology->online;
    if (memcmp(&stayed, &hotplug->online, sizeof(stayed)) != 0)
        post_sentinels(hotplug);
    struct pc_cpuset arrived = hotplug->online;
    pc_cpuset_subtract(&arrived, &stayed);
    if (!announced && pc_cpuset_count(&lost) == 0 && pc_cpuset_count(&arrived) == 0)
        return;
    /* While a CPU starts, the kernel accepts events on it but never enables them. So any that are
     * open on one that has just arrived are opened again. */
    struct pc_cpuset away = lost;
    pc_cpuset_unite(&away, &arrived);
    topology->online = hotplug->online;
    hotplug->changed(hotplug->context, &away, since_ns);
    log_cpus(hotplug, &lost, "went offline");
    log_cpus(hotplug, &arrived, "came online");
}

void pc_hotplug_look(struct pc_hotplug *hotplug, uint64_t now_ns, bool now)
{
    if (hotplug->started && (now || now_ns >= hotplug->next_look_ns))
        look(hotplug, now_ns, false);
}

/* A notice is only a reason to look, so nothing in it has to be trusted. */
static void on_uevents(void *context, uint32_t events)
{
    struct pc_hotplug *hotplug = context;
    bool about_cpus = events & EPOLLERR;
    for (int i = 0; i < UEVENTS_PER_DISPATCH; i++) {
        char subject[128] = "";
        if (recv(hotplug->uevents, subject, sizeof(subject) - 1, 0) < 0)
            break;
        about_cpus |= strstr(subject, "@/devices/system/cpu/") != NULL;
    }
    if (about_cpus)
        look(hotplug, pc_clock_ns(CLOCK_MONOTONIC), true);
}

/* Without notices, the intervals still find every change. */
static void listen_for_uevents(struct pc_hotplug *hotplug)
{
    struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
    if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
                    pc_loop_watch(&hotplug->engine->loop, fd, EPOLLIN, on_uevents, hotplug) < 0))
        pc_close(&fd);
    hotplug->uevents = fd;
}

int pc_hotplug_guard(struct pc_hotplug *hotplug, const struct pc_cpuset *cpus,
                     struct pcollect_error *error)
{
    if (!hotplug->started) {
        listen_for_uevents(hotplug);
        hotplug->online = hotplug->engine->topology.online;
        hotplug->online_file = -1;
        hotplug->looked_ns = pc_clock_ns(CLOCK_MONOTONIC);
        hotplug->started = true;
    }
    pc_cpuset_unite(&hotplug->guarded, cpus);
    int result = post_sentinels(hotplug);
    return result < 0 ? pc_fail_system(error, result, "cannot watch for CPUs going offline") : 0;
}

void pc_hotplug_free(struct pc_hotplug *hotplug)
{
    if (!hotplug->started)
        return;
    while (hotplug->sentinels.count)
        drop_sentinel(hotplug, 0);
    free(hotplug->sentinels.items);
    pc_loop_unwatch(&hotplug->engine->loop, hotplug->uevents);
    pc_close(&hotplug->uevents);
    pc_close(&hotplug->online_file);
}
