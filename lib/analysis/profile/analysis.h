/* From records, live or recorded, to a profile: orders, filters, resolves and adds them up.
 * Functions that return an int give 0 or -ENOMEM. After a failure they all fail, and the analysis
 * must only be freed. */
#ifndef LIB_ANALYSIS_PROFILE_ANALYSIS_H
#define LIB_ANALYSIS_PROFILE_ANALYSIS_H

#include "lib/analysis/profile/filter.h"
#include "lib/analysis/profile/profile.h"
#include "lib/analysis/profile/resolver.h"
#include "lib/recording/order.h"
#include "lib/recording/tally.h"

/* One event of a config may be several in a capture: "cycles@cpu_core" and "cycles@cpu_atom", or
 * one for each reload. A profile has them as one, under the first. */
struct pc_event_view {
    char *name;              /* safe to print */
    char *title;             /* the name of all that it stands for */
    bool selected, shown;    /* by the filter; and as the first of its kind */
    uint32_t first, next;    /* among those of its kind; `next` is 0 at the end */
    struct pc_amount passed; /* what the filter let through */
};

struct pc_event_totals {
    uint64_t samples, lost, throttles;
};

struct pc_analysis {
    /* Set these after pc_analysis_init. */
    unsigned key_bits; /* the parts of an origin to keep */
    bool callers;
    bool caller_lines; /* with the resolver's PC_DETAIL_LINES: not only the innermost frame has one
                        */
    bool without_frames; /* `on_sample` has no use for them */
    /* Takes the place of the profile. The sample's frames are in the resolver. */
    void (*on_sample)(void *context, const struct pcollect_sample *sample,
                      const struct pc_share *share, const struct pc_thread *thread);
    /* Hears of each other record, in the order of time, before the resolver does. */
    void (*on_sideband)(void *context, const struct pc_sideband *record);
    void *context;
    const struct pcollect_capture *joint; /* for several recordings, a pc_joint's `all` */

    const struct pcollect_capture *capture; /* the joint one, if there is that */
    const struct pcollect_capture *part;    /* by which the records at hand are decoded */
    struct pc_filter *filter;
    struct pc_resolver resolver;
    struct pc_profile profile;
    struct pc_tally tally;
    PC_VECTOR(struct pc_event_view) events;       /* like the capture's */
    uint64_t first_time, last_time;               /* of all samples */
    uint64_t first_record_time, last_record_time; /* of the other records; 0 if none had a time */
    struct pc_map kinds; /* from a group and an event's name to its first event, from 1 */
    struct pc_arena names;
    bool started;
    bool after_seam;      /* the resolver is yet to be told of the next capture */
    bool after_other_run; /* the times above are of the latest run only */
    uint64_t earlier_runs_ns;
    /* For how long this run was paused: so far, before its first sample, and before its last. */
    uint64_t paused_ns, paused_by_first_ns, paused_by_last_ns;
    struct pc_order order;
    struct pc_order stored_names; /* that wait for the samples to reach their time */
    struct pc_stack *stack;
    struct pc_profile waiting; /* stacks with stand-ins for kernel frames */
};

int pc_analysis_init(struct pc_analysis *analysis, const struct pc_symbol_sources *sources,
                     struct pc_filter *filter);
void pc_analysis_free(struct pc_analysis *analysis);

/* Call it before the first records. It picks up events that the capture has gained. */
int pc_analysis_describe(struct pc_analysis *analysis, const struct pcollect_capture *capture);
/* After pc_analysis_describe: lets a profile be built while the kernel's symbols are still being
 * read. It is whole only after pc_analysis_flush. */
void pc_analysis_overlap(struct pc_analysis *analysis);
/* For a live capture whose events have been replaced. */
void pc_analysis_forget_events(struct pc_analysis *analysis);

int pc_analysis_feed(struct pc_analysis *analysis, const struct pcollect_records *records);
/* Takes in the records that were held back in case older ones came. */
int pc_analysis_flush(struct pc_analysis *analysis);

/* Of an event and of those that it stands for, whatever the filter. */
struct pc_event_totals pc_analysis_totals(const struct pc_analysis *analysis, size_t event);
bool pc_analysis_has_stacks(const struct pc_analysis *analysis);
bool pc_event_has_stacks(const struct pcollect_capture_event *event);
/* From the first moment that is known to belong to the run to the last, in nanoseconds. */
uint64_t pc_analysis_duration(const struct pc_analysis *analysis);
/* The same from the first sample to the last. Neither includes pauses. */
uint64_t pc_analysis_sampled_time(const struct pc_analysis *analysis);

/* Are samples missing that no count of losses includes? The ledger's notices say why. */
bool pc_analysis_misses_samples(const struct pc_analysis *analysis);

/* Visits each reason why the results may be incomplete: the ledger's, then those about naming. */
void pc_analysis_notices(const struct pc_analysis *analysis,
                         void (*visit)(void *context, const char *text), void *context);

/* Only why names and stacks may be missing or wrong. */
void pc_analysis_naming_notices(const struct pc_analysis *analysis,
                                void (*visit)(void *context, const char *text), void *context);

/* The part of that which binaries can tell by themselves. */
void pc_binaries_notices(const struct pc_binaries *binaries, bool callers,
                         void (*visit)(void *context, const char *text), void *context);

/* "nanoseconds" for a clock or waits, else "count". */
const char *pc_event_unit(const struct pcollect_capture_event *event);
/* What each of its samples stands for, or 0 if that varies. */
uint64_t pc_event_period(const struct pcollect_capture_event *event);

#endif
