/* What every stage of one engine shares: the host's options, the machine, the loop and the log. */
#ifndef CORE_CONTEXT_CONTEXT_H
#define CORE_CONTEXT_CONTEXT_H

#include "core/context/loop.h"
#include "core/machine/sysfs.h"
#include "core/machine/topology.h"
#include "lib/base/arena.h"
#include "lib/containers/kubelet.h"

#include <pcollect/pcollect.h>
#include <sys/types.h>

struct pc_writer;

/* What wait4 said of the command. */
struct pc_command_times {
    bool known;
    uint64_t user_ns, system_ns;
};

struct pc_context {
    struct pcollect_options options; /* a deep copy */
    struct pc_arena arena;
    struct pc_sysfs sysfs;
    struct pc_topology topology;
    struct pc_kubelet kubelet;
    const char *cgroup_namespace; /* where ours starts in the whole hierarchy, or NULL */
    bool cgroup_namespace_sought;
    struct pc_loop loop;
    struct pcollect_health health;
    uint64_t tsc_rate; /* once it has been measured */
    struct pc_command_times command_times;
    uint64_t layouts;                            /* the last layout number given out */
    uint64_t configs;                            /* grows when a reload takes effect */
    PC_VECTOR(const struct pc_writer *) writers; /* that may have a thread */
    PC_VECTOR(const int32_t *) threads;          /* where plugins keep the ids of theirs */
    bool account_wanted; /* the next drain of samples is to note all counts and gaps so far */
    struct pcollect_http_server *http_servers; /* kept by the outputs that listen */
    void (*read_group)(struct pc_context *context, const char *name); /* NULL without an engine */
};

/* `options` may be NULL. The context must not move. Close it even after a failure. */
int pc_context_open(struct pc_context *context, const struct pcollect_options *options,
                    struct pcollect_error *error);
void pc_context_close(struct pc_context *context);

/* The library's own threads: those of the writers and plugins that it has been told of. Telling may
 * fail with -ENOMEM. */
int pc_context_add_writer(struct pc_context *context, const struct pc_writer *writer);
void pc_context_remove_writer(struct pc_context *context, const struct pc_writer *writer);
int pc_context_add_thread(struct pc_context *context, const int32_t *tid);
void pc_context_remove_thread(struct pc_context *context, const int32_t *tid);
bool pc_context_owns_thread(const struct pc_context *context, pid_t tid);

void pc_log(const struct pc_context *context, enum pcollect_log_level level, const char *format,
            ...) PCOLLECT_PRINTF(3, 4);

#endif
