/* A subject is one thing that is watched. An instance is one kernel group, opened on a subject for
 * one CPU or for any. */
#ifndef CORE_OPEN_INSTANCE_H
#define CORE_OPEN_INSTANCE_H

#include "core/open/event.h"
#include "core/plan/placement.h"

/* A gap that has begun and not ended. Only the account of gaps writes it. */
struct pc_lasting_gap {
    const char *reason; /* NULL: there is none */
    uint64_t start_ns;
};

/* Another attr under which an event's hits come, as when a probed file has been replaced. */
struct pc_form {
    const struct pc_event *event;
    const struct pcollect_event *source; /* the plugin's */
};

struct pc_instance {
    const struct pc_placed_group *placed;
    const struct pc_kernel_group *kernel_group;
    int cpu;                    /* or -1 */
    const struct pc_form *form; /* if not NULL, only its event is opened, and in that form */
    pid_t task;                 /* if not 0, the form is opened there and not on the subject */
    bool superseded;            /* it stays closed, and forms count in its place */
    bool open;
    bool resting; /* it is disabled for a pause; that is also so while it is being switched */
    int leader;
    struct pcollect_latched *counters; /* a device's: open_count of them, with their last values */
    struct pc_doubts *doubts;          /* or NULL */
    struct pc_lasting_gap gap;
    void *consumer_state;
    size_t open_count;
    int fds[]; /* like the kernel group's events; -1 for one that is not open */
};

struct pc_subject {
    enum pc_home home;
    struct pc_site site; /* less the CPU, and a cgroup's descriptor */
    char *directory;     /* a cgroup's, or NULL */
    const char *cgroup;  /* the end of `directory`: the path within the hierarchy */
    struct pc_lasting_gap gap;
    void *consumer_state; /* freed with free() along with the subject */
    size_t index;         /* in its collection */
    PC_VECTOR(struct pc_instance *) instances;
};

/* A closed instance, to be freed with free(), or NULL. */
struct pc_instance *pc_instance_new(const struct pc_placed_group *placed, int cpu);

/* Opens it disabled, unless `site`, the subject's, says otherwise. The codes are those of
 * pc_open_event, with the event's place in the message. An event that the group can do without is
 * left out. */
int pc_instance_open(struct pc_instance *instance, struct pc_findings *findings,
                     struct pc_consumer *consumer, const struct pc_subject *subject,
                     struct pc_site site, struct pcollect_error *error);
int pc_instance_switch(struct pc_instance *instance, struct pc_consumer *consumer, bool on);
void pc_instance_close(struct pc_instance *instance, struct pc_consumer *consumer);

#endif
