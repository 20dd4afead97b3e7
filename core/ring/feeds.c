/* The descriptors that write into rings: their shape, and what they have lost. */
#include "core/kernel/calls.h"
#include "core/ring/rings.h"
#include "lib/recording/record.h"
#include "lib/recording/record_build.h"

#include <errno.h>
#include <time.h>

enum { LARGEST_READ = 16 * 1024, READ_ATTEMPTS = 8 };

static void shape(const struct pc_rings *rings, struct perf_event_attr *attr)
{
    attr->sample_type |= PC_SAMPLE_ID_FIELDS;
    attr->sample_id_all = 1;
    attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->read_format = PERF_FORMAT_ID | (rings->counts_losses ? PERF_FORMAT_LOST : 0);
}

static struct perf_event_attr dummy(const struct pc_rings *rings)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_DUMMY,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    shape(rings, &attr);
    return attr;
}

bool pc_rings_kernel_knows(const struct pc_rings *rings, const struct perf_event_attr *dummy)
{
    if (!rings->engine->sysfs.live)
        return true;
    int fd = pc_perf_open(dummy, 0, -1, -1, 0);
    if (fd >= 0)
        pc_perf_close(fd);
    return fd != -EINVAL;
}

static void probe_kernel(struct pc_rings *rings)
{
    if (rings->probed)
        return;
    rings->probed = rings->counts_losses = true;
    struct perf_event_attr attr = dummy(rings);
    rings->counts_losses = pc_rings_kernel_knows(rings, &attr);
}

void pc_rings_shape(struct pc_rings *rings, struct perf_event_attr *attr)
{
    probe_kernel(rings);
    shape(rings, attr);
}

struct perf_event_attr pc_rings_dummy(struct pc_rings *rings)
{
    probe_kernel(rings);
    return dummy(rings);
}

int pc_ring_add_feed(struct pc_ring *ring, struct pc_feed *feed, int fd, uint64_t read_format)
{
    *feed = (struct pc_feed){.fd = fd, .read_format = read_format, .place = ring->feeds.count};
    int result = PC_RESERVE(&ring->feeds, ring->feeds.count + 1)
                     ?: pc_perf_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&feed->kernel_id);
    if (result == 0)
        result = pc_perf_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (unsigned long)ring->fd);
    if (result == 0)
        result = pc_map_put(&ring->rings->feeds, &feed->kernel_id, sizeof feed->kernel_id, feed);
    if (result == 0)
        ring->feeds.items[ring->feeds.count++] = feed;
    return result;
}

void pc_ring_remove_feed(struct pc_ring *ring, struct pc_feed *feed)
{
    struct pc_feed *last = ring->feeds.items[--ring->feeds.count];
    last->place = feed->place;
    ring->feeds.items[feed->place] = last;
    pc_map_remove(&ring->rings->feeds, &feed->kernel_id, sizeof feed->kernel_id);
}

struct pc_feed *pc_rings_feed(const struct pc_rings *rings, uint64_t kernel_id)
{
    return pc_map_get(&rings->feeds, &kernel_id, sizeof kernel_id);
}

/* A descriptor can be asked for its id, but releasing must work even when that fails. */
struct pc_feed *pc_ring_feed_of(const struct pc_ring *ring, int fd)
{
    uint64_t id;
    if (pc_perf_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&id) == 0)
        return pc_rings_feed(ring->rings, id);
    for (size_t i = 0; i < ring->feeds.count; i++)
        if (ring->feeds.items[i]->fd == fd)
            return ring->feeds.items[i];
    return NULL;
}

uint64_t pc_feed_read(struct pc_feed *feed)
{
    uint64_t words[LARGEST_READ / sizeof(uint64_t)], known = feed->lost;
    ssize_t size = -ECHILD; /* an inherited group says so while a task forks or exits */
    for (int i = 0; i < READ_ATTEMPTS && size == -ECHILD; i++)
        size = pc_perf_read(feed->fd, words, sizeof words);
    struct pc_read_layout layout = pc_read_layout(feed->read_format);
    size_t count = size > 0 ? (size_t)size / sizeof *words : 0;
    for (size_t at = layout.first; at + layout.stride <= count; at += layout.stride) {
        if (words[at + layout.id] != feed->kernel_id)
            continue;
        if (words[at] > feed->count)
            feed->count = words[at];
        if ((feed->read_format & PC_FEED_TIMES) == PC_FEED_TIMES) { /* alone or in a group */
            feed->enabled_ns = words[1];
            feed->running_ns = words[2];
        }
        if (layout.lost && words[at + layout.lost] > known)
            feed->lost = words[at + layout.lost];
    }
    return feed->lost - known;
}

uint64_t pc_feed_new_losses(const struct pc_ring *ring, struct pc_feed *feed)
{
    return ring->rings->counts_losses ? pc_feed_read(feed) : 0;
}
