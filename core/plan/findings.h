/* What the kernel has made of a plan's events so far: which it refuses, and what had to be given up
 * to open the others. */
#ifndef CORE_PLAN_FINDINGS_H
#define CORE_PLAN_FINDINGS_H

#include "core/plan/plan.h"

/* What an event is opened without. The user asked for none of it. */
struct pc_concessions {
    bool user_only;          /* the kernel's share was denied */
    bool exclude_guest;      /* its PMU cannot count guests */
    bool without_pmu_type;   /* the CPU, and not the config, says which kind of core it is for */
    unsigned less_precision; /* for the P modifier: how many levels its PMU refused */
};

/* Why an event does not count, on one CPU or at all. */
struct pc_absence {
    int cpu;                     /* -1: on all */
    enum pcollect_status status; /* unsupported or denied */
    const char *reason;
    const char *reason_of_sums; /* for a series that also has other PMUs or instances */
    const struct pc_absence *next;
};

struct pc_event_findings {
    const struct pc_absence *absences; /* or NULL */
    struct pc_concessions concessions;
    bool doubted;    /* its filter could not judge a hit, and that is not yet a gap */
    bool proven;     /* it has been opened at least once */
    bool refused;    /* it cannot be opened here, and the group goes on without it */
    bool superseded; /* it is no longer opened as planned, but only in other forms */
};

struct pc_quantity_findings {
    struct pcollect_quantity shown; /* its name may have gained ":u", and it may have a reason */
    enum pcollect_status status;    /* ok, unsupported or denied */
    size_t events_left;             /* that are not refused */
    const struct pc_absence *incomplete; /* the first of its events' absences, or NULL */
    bool user_only;
    const char *way;            /* of a breakdown: "kernel" or "user", once that is chosen */
    const char *why_not_kernel; /* or NULL */
    int fatal;                  /* the refusal that failed the group, or 0 */
};

struct pc_findings {
    const struct pc_plan *plan;
    struct pc_arena arena;
    struct pc_event_findings *events;        /* like the plan's */
    struct pc_quantity_findings *quantities; /* likewise */
    struct pcollect_group description;       /* the group as outputs see it */
    bool has_doubts;                         /* some event has been opened with a doubt_filter */
    uint64_t revision;                       /* grows whenever a name or a status changes */
};

/* Once the plan has its quantities, events and metrics. Returns 0 or -ENOMEM. */
int pc_findings_init(struct pc_findings *findings, const struct pc_plan *plan);
void pc_findings_free(struct pc_findings *findings);

static inline bool pc_is_refused(const struct pc_findings *findings, const struct pc_event *event)
{
    return findings->events[event->index].refused;
}

/* NULL if it counts there. `cpu` is -1 for an event that is not opened CPU by CPU. */
const struct pc_absence *pc_absence_of(const struct pc_findings *findings,
                                       const struct pc_event *event, int cpu);

static inline const char *pc_shown_name(const struct pc_findings *findings,
                                        const struct pc_event *event)
{
    return findings->quantities[event->quantity->index].shown.name;
}

/* Takes the reason, in `error`, why an event cannot be opened. Returns 0 if the group goes on
 * without it, else the code, with the event's place put in front of the reason. */
int pc_findings_refuse(struct pc_findings *findings, const struct pc_event *event,
                       struct pcollect_error *error);

/* The same for one of a device's `instances`, which may be absent while the others count. */
int pc_findings_refuse_on(struct pc_findings *findings, const struct pc_event *event, int cpu,
                          size_t instances, struct pcollect_error *error);

/* Like pc_findings_refuse, but the group goes on even if it is not optional. Returns 0 or -ENOMEM.
 */
int pc_findings_go_without(struct pc_findings *findings, const struct pc_event *event,
                           struct pcollect_error *error);

/* The quantity has no value from now on. The reason must last as long as the findings. */
void pc_findings_give_up(struct pc_findings *findings, const struct pc_quantity *quantity,
                         enum pcollect_status status, const char *reason);

/* The quantity leaves out the kernel, and its name says so. Returns 0 or -ENOMEM. */
int pc_findings_name_user_only(struct pc_findings *findings, const struct pc_quantity *quantity);

/* Fails if no quantity is left in a group that is not optional. */
int pc_findings_check_not_empty(const struct pc_findings *findings, struct pcollect_error *error);

#endif
