/*
 * A ring for each CPU, into which any number of descriptors write their records. A ring belongs to
 * an event on our own thread, so it outlasts every target and a CPU's absence.
 */
#ifndef CORE_RING_RINGS_H
#define CORE_RING_RINGS_H

#include "core/plan/plan.h"
#include "lib/base/buffer.h"

#define PC_FEED_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* One descriptor that writes into a ring. It may be the start of a larger struct. */
struct pc_feed {
    uint64_t kernel_id; /* in each of its records */
    int fd;
    uint64_t read_format;
    uint64_t count, lost;            /* when it was last read */
    uint64_t enabled_ns, running_ns; /* likewise; 0 unless read_format has PC_FEED_TIMES */
    size_t place;                    /* in its ring's list */
};

struct pc_ring {
    struct pc_rings *rings;
    int cpu, fd;
    struct perf_event_mmap_page *page; /* or NULL */
    const char *data;
    size_t size; /* of the data, a power of two */
    PC_VECTOR(struct pc_feed *) feeds;
    bool crowded; /* its latest records came with a notice of loss, or left little room */
    void *state;  /* the user's */
};

/* How far a ring has been read while it is drained. */
struct pc_ring_cursor {
    struct pc_ring *ring;
    uint64_t start, tail, head;
    uint64_t due;     /* for a drain in time order: the records before this must be taken */
    uint64_t time_ns; /* likewise: of the record at the tail */
    bool noticed_loss, damaged;
};

struct pc_rings {
    struct pc_context *engine;
    const struct pc_plan *plan; /* NULL if they serve no one group */
    size_t size;
    struct pc_cpuset standby;   /* see pc_standby_cpus */
    bool on_every_cpu;          /* even those that the group's `cpus` leaves out get records */
    bool probed, counts_losses; /* Linux 6.0 brought each event's own count of lost records */
    PC_VECTOR(struct pc_ring *) by_cpu; /* NULL where there is none */
    struct pc_map feeds;                /* by kernel id */

    /* Set these to be called when a ring should be drained. */
    void (*filling)(void *context);
    void *context;

    int64_t clock_offset_ns; /* of our time namespace */
    struct pc_chore check;
    PC_VECTOR(struct pc_ring_cursor) cursors;
    void *wrapped; /* room for a record that passes its ring's end */
};

/* Chooses their size, and opens nothing. `byte_rate` is roughly what one CPU gives in a second, or
 * 0 if that cannot be known. The topology must be loaded, and `rings` must not move. */
void pc_rings_init(struct pc_rings *rings, const struct pc_plan *plan, uint64_t byte_rate);
/* The same for rings of a given size, or less if no more may be locked, that outlive any plan. */
void pc_rings_init_sized(struct pc_rings *rings, struct pc_context *engine, size_t size);
/* The feeds are the caller's to close and free, before or after. Accepts zeroed rings. */
void pc_rings_free(struct pc_rings *rings);
size_t pc_rings_locked_bytes(const struct pc_rings *rings);

/* Gives every online or standby CPU a ring, and `cpu` too if it is not -1. */
int pc_rings_open(struct pc_rings *rings, int cpu, struct pcollect_error *error);

static inline struct pc_ring *pc_rings_on(const struct pc_rings *rings, int cpu)
{
    return (size_t)cpu < rings->by_cpu.count ? rings->by_cpu.items[cpu] : NULL;
}

/* A ring for one descriptor on a task, which is not among `rings` and wakes no one. Returns 0 or a
 * negative errno. Closing accepts a zeroed ring. */
int pc_ring_open_alone(struct pc_ring *ring, struct pc_rings *rings, int fd, pid_t task, int cpu,
                       size_t size);
void pc_ring_close_alone(struct pc_ring *ring);

/* Adds what all descriptors that write into the rings must agree on: the clock, and
 * PC_SAMPLE_ID_FIELDS in every record. Sets a read_format with which losses can be counted. */
void pc_rings_shape(struct pc_rings *rings, struct perf_event_attr *attr);
/* A disabled event of that shape, which counts nothing and which anyone may open. */
struct perf_event_attr pc_rings_dummy(struct pc_rings *rings);
/* Does the kernel know all that has been added to one? A dummy is refused for no other reason. */
bool pc_rings_kernel_knows(const struct pc_rings *rings, const struct perf_event_attr *dummy);

/* Leads the descriptor into the ring. 0 or a negative errno. */
int pc_ring_add_feed(struct pc_ring *ring, struct pc_feed *feed, int fd, uint64_t read_format);
void pc_ring_remove_feed(struct pc_ring *ring, struct pc_feed *feed);
/* These give NULL if there is none. */
struct pc_feed *pc_rings_feed(const struct pc_rings *rings, uint64_t kernel_id);
/* The same for each record of a ring, which mostly has few feeds. */
static inline struct pc_feed *pc_ring_feed(const struct pc_ring *ring, uint64_t kernel_id)
{
    for (size_t i = 0; i < ring->feeds.count && i < 4; i++)
        if (ring->feeds.items[i]->kernel_id == kernel_id)
            return ring->feeds.items[i];
    return pc_rings_feed(ring->rings, kernel_id);
}
struct pc_feed *pc_ring_feed_of(const struct pc_ring *ring, int fd);

/* How many records it has lost since the last call. Always 0 without `counts_losses`, where only
 * PERF_RECORD_LOST tells. That notice waits for the next record that fits, and none may ever come:
 * so ask whenever the ring is crowded, and before the descriptor is closed. */
uint64_t pc_feed_new_losses(const struct pc_ring *ring, struct pc_feed *feed);
/* The same, but it reads the descriptor on any kernel, for the sake of its count. */
uint64_t pc_feed_read(struct pc_feed *feed);

#endif
