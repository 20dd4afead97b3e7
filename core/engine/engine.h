/* The engine's own state. Below the public functions, `error` is never NULL. */
#ifndef CORE_ENGINE_ENGINE_H
#define CORE_ENGINE_ENGINE_H

#include "core/engine/repeats.h"
#include "core/engine/setup.h"
#include "core/target/command.h"
#include "core/target/hotplug.h"

enum pc_phase {
    PC_PHASE_PLANNED,
    PC_PHASE_STARTED, /* counting, but no output file has been touched */
    PC_PHASE_RUNNING,
    PC_PHASE_OVER
};

struct pcollect_engine {
    struct pc_context context; /* first, so that it leads back here */
    struct pc_setup setup;
    enum pc_phase phase;
    struct pc_hotplug hotplug;
    struct pc_command command;
    struct pc_repeats repeats;
    struct pc_sink sink; /* leads to the router of the current setup */
    struct pc_live_capture *capture;
    uint64_t started_ns;
    struct pc_timer duration;
    bool duration_over;
    bool paused;        /* as a whole, though single events may have been switched since */
    uint64_t paused_ns; /* for how long every group has been, up to the time below */
    uint64_t pauses_timed_ns;
    struct pc_timer delay;
    struct pc_control *control; /* or NULL */
    struct pcollect_error loss; /* of readings or output earlier in the run, if its code is not 0 */
    struct pc_arena checked;    /* holds the plan that pcollect_engine_check gives */
};

/* Fails unless the engine has got as far as `first` and not past `last`. */
int pc_engine_expect(const struct pcollect_engine *engine, enum pc_phase first, enum pc_phase last,
                     struct pcollect_error *error);

/* Lets the outputs change their files, once. */
void pc_engine_commit(struct pcollect_engine *engine);

/* Sets the current setup's new groups going, and the duration. */
int pc_engine_launch(struct pcollect_engine *engine, struct pcollect_error *error);

#endif
