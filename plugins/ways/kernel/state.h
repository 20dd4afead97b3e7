/*
 * Adding up hits in the kernel. Each CPU has a table of cells, which programs add to and pcollect
 * empties at the end of an interval. A table has a fixed size: a cell that has to make room for
 * another goes to pcollect at once, through a ring.
 */
#ifndef PLUGINS_WAYS_KERNEL_STATE_H
#define PLUGINS_WAYS_KERNEL_STATE_H

#include "lib/breakdown/way.h"
#include "plugins/ways/kernel/objects.h"
#include "plugins/ways/kernel/ring.h"

enum {
    PC_MOST_TAPS = 64, /* in all jobs of a group */
    PC_LARGEST_KEY = 256,
    PC_LARGEST_MATCH = 64,
    PC_OUTSIDE_CGROUPS = 1024
};

/* Why a program could not add a hit. */
enum pc_loss {
    PC_LOSS_SKIPPED,
    PC_LOSS_IN_DOUBT,
    PC_LOSS_RING_FULL,
    PC_LOSS_STARTS_FULL,
    PC_LOSS_CONTENDED,
    PC_LOSS_NESTED_NAMESPACE,
    PC_LOSS_UNKNOWN_BITS,
    PC_LOSS_KINDS
};

/* Shared with the programs, like the next two. */
struct pc_control {
    uint64_t on;
    uint64_t inherits;     /* threads and children of the target join it */
    uint64_t launcher;     /* the process that starts the command, which is no part of it */
    uint64_t doubt_ns;     /* a start before this may have had an end that the kernel skipped */
    uint64_t spare[4];     /* so that what follows is in another cache line */
    uint64_t reader_woken; /* since it last emptied the ring */
    uint64_t lost_starts;  /* whose ends are still to come */
    uint64_t losses[PC_LOSS_KINDS];
    /* Ids that pcollect has found not to be in the target, each at its id modulo this size. */
    uint64_t outside_cgroups[PC_OUTSIDE_CGROUPS];
};

/* One for each possible CPU. Its two tables follow it: programs add to one while pcollect empties
 * the other. */
struct pc_cpu {
    uint64_t busy;    /* a lock, which a program holds while it adds */
    uint64_t table;   /* the one that programs use: 0 or 1 */
    uint64_t used[2]; /* that table is not empty */
    uint64_t wanted;  /* the group counts on this CPU */
    uint64_t evictions;
    uint64_t held_wait; /* see runqueue.c */
    uint64_t spare;
    uint64_t runs[PC_MOST_TAPS]; /* see add_witness in taps.c */
};

/* The start of a cell, which has as many of these words as its measure needs, and then its key. */
struct pc_totals {
    uint64_t hits; /* 0 in a free cell */
    uint64_t sum_low, sum_high;
    uint64_t min, max;
};

/* Where each part of a cell's key lies, or -1 if the job has no use for it. */
struct pc_key_layout {
    int place; /* the bucket in the high half, the CPU in the low */
    int ids;   /* the process in the high half, the thread in the low */
    int comm, cgroup;
    int start_cgroup; /* in which a span began */
    int keys[PC_MOST_KEYS], key_sizes[PC_MOST_KEYS];
    int size;
};

/* In place of a bucket: the cell's sum counts spans that lacked one of their ends. */
enum { PC_BUCKET_UNFINISHED = 1 << 16, PC_BUCKET_UNSTARTED };

struct pc_tables {
    struct pc_region region;
    struct pc_key_layout key;
    int totals_size, cell_size;
    int hash_bits, cpu_count;
    size_t cell_count, table_size, cpu_size;
};

/* The open starts of a span. See starts.c. */
struct pc_starts {
    int map;
    struct pc_region slots, locks;
    int take; /* a program that moves a start from the map to `taken` */
    struct pc_region taken;
    int match_offsets[PC_MOST_MATCHES], match_sizes[PC_MOST_MATCHES];
    int match_size, map_key_size, start_size, slot_size;
};

/* One bit for each id that the kernel can give. Those that the job has no use for are not made. */
struct pc_task_sets {
    struct pc_region watched; /* threads in the target */
    struct pc_region waiting; /* threads that will join it when they exec */
    struct pc_region narrow;  /* threads that run a 32-bit program */
};

struct pc_kernel_job {
    const struct pcollect_host *host;
    const struct pc_job *job;
    const struct pc_breakdown *breakdown;
    const struct pc_span *span; /* or NULL */
    struct pc_objects objects;
    struct pc_region control_region;
    struct pc_control *control;
    struct pc_tables tables;
    struct pc_bpf_ring ring;
    struct pc_starts starts;
    struct pc_task_sets tasks;

    /* Of pcollect's pid namespace. Both are 0 in the first one, whose ids the kernel uses. */
    uint64_t namespace_device, namespace_inode;
    int note_launcher; /* a program that makes its caller the launcher, and gives its thread id */
    int add_held;      /* a program that adds a CPU's held wait, or -1 */
    int follow_forks;  /* the program without which the target's new threads are missed, or -1 */

    bool was_on;
    bool has_warned;                              /* of processes that cannot be examined */
    uint64_t skipped_runs, losses[PC_LOSS_KINDS]; /* as far as they have been reported */
};

/* So that two CPUs do not write to one. */
static inline size_t pc_whole_cache_lines(size_t size)
{
    return (size + 63) / 64 * 64;
}

static inline struct pc_cpu *pc_cpu_of(const struct pc_tables *tables, int cpu)
{
    return (void *)((char *)tables->region.memory + (size_t)cpu * tables->cpu_size);
}

static inline bool pc_is_runqueue(const struct pc_kernel_job *state)
{
    return state->span && state->span->subject == PC_SUBJECT_MATCHED;
}

/* Whether the job has a series for each thread or process. */
static inline bool pc_has_task_series(const struct pc_kernel_job *state)
{
    return state->job->per & (PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS);
}

/* Says that this way cannot do the job. The reason follows "because". */
#define PC_REFUSE(state, ...) (state)->host->fail((state)->host, -ENOTSUP, __VA_ARGS__)

#endif
