/* Follows a capture's maps and names, and turns a sample's addresses into frames.
 * Functions that return an int give 0 or -ENOMEM. After that, the resolver can only be freed. */
#ifndef LIB_ANALYSIS_PROFILE_RESOLVER_H
#define LIB_ANALYSIS_PROFILE_RESOLVER_H

#include "lib/analysis/symbols/kernel.h"
#include "lib/analysis/symbols/site.h"
#include "lib/analysis/symbols/unwind.h"
#include "lib/recording/tasks.h"

#include <errno.h>

enum { PC_DEEPEST_STACK = 8192 }; /* more than a record can hold */

/* Marks a stand-in for a kernel frame, given out while the kernel's symbols are being read. */
#define PC_FRAME_PENDING UINT32_C(0x80000000)

struct pc_pending_frame {
    uint64_t address, version;
    struct pc_mapping mapping;
    uint32_t frame;
    uint64_t time_ns; /* of its first sample */
};

struct pc_resolved_frame {
    uint64_t address;
    struct pc_place place;
    bool in_kernel;
    const struct pc_site *site; /* NULL if the place says all that was asked for */
};

struct pc_resolver {
    unsigned details; /* of enum pc_detail; set it before the first sample */
    struct pc_binaries binaries;
    struct pc_kernel kernel;
    struct pc_task_tree tasks; /* the maps of each process are a pc_space */
    struct pc_space no_maps;   /* for a process that has none */
    uint32_t space_versions;
    const struct pc_unwind_machine *machine;
    struct pc_map build_ids; /* by path */
    size_t build_ids_seen;
    struct pc_cached_place *cache;
    uint32_t unknown_frame, guest_frame, cut_frame, no_cpu_frame, asleep_frame;
    uint64_t not_unwound; /* stack copies from a machine that there are no rules for */
    uint64_t unwound, cut_short;
    uint64_t at_kernel_limit; /* stacks that the kernel did not follow to their end */
    bool may_defer;
    struct pc_map pending_by_address;
    PC_VECTOR(struct pc_pending_frame *) pending;
    struct pc_arena pending_arena;

    struct pc_resolved_frame *frames; /* of the latest sample, innermost first */
    size_t depth;
    int pid;
};

int pc_resolver_init(struct pc_resolver *resolver, const struct pc_symbol_sources *sources);
void pc_resolver_free(struct pc_resolver *resolver);

/* Forgets the machine, its tasks and its code, for another recording. Frames stay, so that a
 * function that both have is one. */
void pc_resolver_restart(struct pc_resolver *resolver);

/* Call it before any record, and again whenever the capture may have grown. */
int pc_resolver_describe(struct pc_resolver *resolver, const struct pcollect_capture *capture);
int pc_resolver_apply(struct pc_resolver *resolver, const struct pc_sideband *sideband);

/* The binary that a process's map record is of. NULL without memory. */
struct pc_binary *pc_resolver_binary_of(struct pc_resolver *resolver,
                                        const struct pc_sideband *sideband);
/* Has every address looked up anew. */
void pc_resolver_clear_cache(struct pc_resolver *resolver);

/* Fills `frames`: where the sample was taken and, with `callers`, what led there. */
int pc_resolve(struct pc_resolver *resolver, const struct pc_thread *thread,
               const struct pcollect_sample *sample, unsigned cpu_mode, bool callers);

/* Waits for the kernel's symbols, and gives each of `pending` its frame. No stand-ins are given
 * out afterwards. */
int pc_resolver_settle(struct pc_resolver *resolver);

/* For a live run: starts a new epoch, and forgets what has been gone for `kept` of them. */
int pc_resolver_sweep(struct pc_resolver *resolver, uint64_t time, uint64_t kept);

static inline int pc_resolver_status(const struct pc_resolver *resolver)
{
    return resolver->binaries.out_of_memory ? -ENOMEM : 0;
}

static inline bool pc_traces_functions(const struct pcollect_capture_event *event)
{
    return event->tracepoint && strcmp(event->tracepoint, "ftrace:function") == 0;
}

#endif
