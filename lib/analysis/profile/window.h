/* The samples of one stretch of a live run, added up by stack. It has copies of the names and
 * labels that it needs, so it outlasts processes, containers and reloads. Running out of memory
 * shows when it is written. */
#ifndef LIB_ANALYSIS_PROFILE_WINDOW_H
#define LIB_ANALYSIS_PROFILE_WINDOW_H

#include "lib/analysis/export/pprof.h"
#include "lib/containers/kubelet.h"

struct pc_window_event {
    const char *group, *title; /* by which it is known again after a reload */
    struct pc_pprof_event shown;
    uint64_t lost;
};

struct pc_window {
    struct pc_window *next;
    uint64_t id;
    bool in_series;
    uint64_t start_ns, end_ns; /* the end is UINT64_MAX until it is known */
    bool lacks_records;

    const struct pc_analysis *analysis; /* whose events and frames it is told of */
    struct pc_kubelet *kubelet;
    uint64_t kubelet_revision;
    struct pc_profile profile;
    struct pc_binaries code;       /* has only frames */
    PC_VECTOR(uint32_t) frame_ids; /* in `code`, by the analysis's; 0 until it is needed */
    PC_VECTOR(struct pc_window_event) events;
    PC_VECTOR(uint32_t) event_ids; /* in `events` and from 1, by the analysis's; 0: left out */
    struct pc_map cgroups;         /* by path */
    PC_VECTOR(struct pc_window_cgroup *) unnamed; /* whose containers' names may still come */
    struct pc_ledger ledger;
    struct pc_arena arena;
    size_t bytes;
    uint64_t shortened; /* samples for whose stacks there was no room */
};

/* NULL without memory. */
struct pc_window *pc_window_new(const struct pc_analysis *analysis, struct pc_kubelet *kubelet,
                                uint64_t start_ns);
void pc_window_free(struct pc_window *window);

/* Call it when the analysis has new events. */
void pc_window_describe(struct pc_window *window);
/* Call it when the analysis may have forgotten frames, and every few seconds. */
void pc_window_refresh(struct pc_window *window);

/* The sample's frames are in the analysis's resolver. `cgroup` may be NULL. */
void pc_window_add(struct pc_window *window, const struct pc_share *share,
                   const struct pc_thread *thread, const char *cgroup);
void pc_window_add_loss(struct pc_window *window, const struct pcollect_capture_event *event,
                        uint64_t lost);
/* Of a gap, it takes the part that is its own. */
void pc_window_add_note(struct pc_window *window, struct pcollect_note note);

/* Appends it in pprof's format. `wall_shift` is as in a pc_ledger. 0 or -ENOMEM. */
int pc_window_write(struct pc_window *window, uint64_t wall_shift, struct pc_buffer *out);

#endif
