#include "plugins/outputs/pprof/schedule.h"

#include "lib/base/clock.h"

#include <errno.h>
#include <stdlib.h>

/* A container's files can be reached only while it lives, and its maps are seen only when the
 * engine wakes and drains the rings. Waking is most of an agent's cost, so it hurries only at
 * times. */
#define TICK (100 * PC_MILLISECOND)
#define HURRIED_TICK (20 * PC_MILLISECOND)
#define HURRY (2 * PC_SECOND)
#define PATIENCE (30 * PC_SECOND) /* of a pull, from its end */

struct pc_planned_profile {
    struct pc_planned_profile *next;
    struct pc_schedule *schedule;
    struct pc_http_request *request; /* NULL for a file */
    uint64_t id, start_ns, end_ns;   /* a file's end follows from its start */
    enum { OPEN, ENDED, FINISHING } phase;
};

static bool take_step(struct pc_planned_profile *profile, enum pc_profile_step step,
                      uint64_t now_ns)
{
    struct pc_schedule *schedule = profile->schedule;
    return schedule->profiler->step(schedule->profiling, profile->id, step, now_ns) == 0;
}

static struct pc_planned_profile *start(struct pc_schedule *schedule,
                                        struct pc_http_request *request, uint64_t now_ns)
{
    struct pc_planned_profile *profile = malloc(sizeof(*profile)), **last = &schedule->profiles;
    if (!profile)
        return NULL;
    *profile = (struct pc_planned_profile){NULL, schedule, request, ++schedule->last_id,
                                           .start_ns = now_ns};
    if (!take_step(profile, request ? PC_PROFILE_START : PC_PROFILE_START_IN_SERIES, now_ns)) {
        free(profile);
        return NULL;
    }
    while (*last)
        last = &(*last)->next;
    return *last = profile;
}

static void forget(struct pc_schedule *schedule, struct pc_planned_profile *profile)
{
    struct pc_planned_profile **place = &schedule->profiles;
    while (*place != profile)
        place = &(*place)->next;
    *place = profile->next;
    free(profile);
}

static void cancel(void *context)
{
    struct pc_planned_profile *profile = context;
    take_step(profile, PC_PROFILE_CANCEL, 0);
    forget(profile->schedule, profile);
}

static size_t count_files(const struct pc_schedule *schedule)
{
    size_t count = 0;
    for (const struct pc_planned_profile *profile = schedule->profiles; profile;
         profile = profile->next)
        count += !profile->request;
    return count;
}

int pc_schedule_start_files(struct pc_schedule *schedule)
{
    return count_files(schedule) || start(schedule, NULL, pc_clock_ns(CLOCK_MONOTONIC)) ? 0
                                                                                        : -ENOMEM;
}

void pc_schedule_pull(struct pc_schedule *schedule, struct pc_http_request *request,
                      uint64_t length_ns)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    struct pc_planned_profile *profile =
        schedule->profiling ? start(schedule, request, now_ns) : NULL;
    if (!profile) {
        pc_http_answer_text(request, 503, "No profile can be started now.");
        return;
    }
    profile->end_ns = now_ns + length_ns;
    if (!pc_http_defer(request, cancel, profile))
        cancel(profile);
}

static void give_up(struct pc_schedule *schedule, struct pc_planned_profile *profile,
                    const char *cause, int code)
{
    schedule->host->log(schedule->host, PCOLLECT_LOG_ERROR, "a profile is lost: %s", cause);
    if (profile->request)
        pc_http_answer_text(profile->request, 503, "The profile is lost: %s.", cause);
    else
        schedule->failure = code;
    take_step(profile, PC_PROFILE_CANCEL, 0);
    forget(schedule, profile);
}

static void deliver(struct pc_schedule *schedule, struct pc_planned_profile *profile,
                    struct pc_buffer *bytes)
{
    if (bytes->failed) {
        schedule->lacked_memory = true;
        give_up(schedule, profile, "memory ran out; if that lasts, reload", -ENOMEM);
        return;
    }
    if (profile->request)
        pc_http_answer(profile->request, "application/octet-stream", bytes);
    else /* the stream tells of its own failures */
        schedule->stream->write(schedule->stream, bytes->data, bytes->length);
    forget(schedule, profile);
}

static void deliver_finished(struct pc_schedule *schedule)
{
    struct pc_finished_profile finished;
    while (schedule->profiler->poll(schedule->profiling, &finished)) {
        struct pc_planned_profile *profile = schedule->profiles;
        while (profile && profile->id != finished.id)
            profile = profile->next;
        if (profile)
            deliver(schedule, profile, &finished.bytes);
        pc_buffer_free(&finished.bytes);
    }
}

/* While the file before it is still being made, a file goes on, so that they cannot pile up. */
static uint64_t end_of(const struct pc_planned_profile *profile)
{
    const struct pc_schedule *schedule = profile->schedule;
    if (profile->request)
        return profile->end_ns;
    return schedule->file_age_ns && count_files(schedule) == 1
               ? profile->start_ns + schedule->file_age_ns
               : UINT64_MAX;
}

/* A step for which there is no memory is taken at the next tick. */
static void end(struct pc_planned_profile *profile, uint64_t now_ns)
{
    struct pc_planned_profile *next_file =
        profile->request ? NULL : start(profile->schedule, NULL, now_ns);
    if ((profile->request || next_file) && take_step(profile, PC_PROFILE_END, now_ns))
        profile->phase = ENDED;
    else if (next_file)
        cancel(next_file);
}

uint64_t pc_schedule_hurry(struct pc_schedule *schedule)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    schedule->hurry_until_ns = now_ns + HURRY;
    return now_ns + HURRIED_TICK;
}

static uint64_t next_tick(const struct pc_schedule *schedule, uint64_t now_ns)
{
    uint64_t due_ns = now_ns + (now_ns < schedule->hurry_until_ns ? HURRIED_TICK : TICK);
    for (const struct pc_planned_profile *profile = schedule->profiles; profile;
         profile = profile->next) {
        uint64_t end_ns = profile->phase == OPEN ? end_of(profile) : 0;
        uint64_t own_ns = end_ns > now_ns ? end_ns : now_ns + HURRIED_TICK;
        due_ns = own_ns < due_ns ? own_ns : due_ns;
    }
    return due_ns;
}

uint64_t pc_schedule_advance(struct pc_schedule *schedule)
{
    deliver_finished(schedule);
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    for (struct pc_planned_profile *profile = schedule->profiles, *next; profile; profile = next) {
        uint64_t end_ns = end_of(profile);
        next = profile->next;
        if (profile->phase == OPEN && now_ns >= end_ns)
            end(profile, now_ns);
        else if (profile->phase == ENDED && take_step(profile, PC_PROFILE_FINISH, now_ns))
            profile->phase = FINISHING;
        else if (profile->phase == FINISHING && profile->request && now_ns > end_ns + PATIENCE)
            give_up(schedule, profile, "it could not be named in 30 s", -ETIMEDOUT);
    }
    return next_tick(schedule, now_ns);
}

void pc_schedule_finish(struct pc_schedule *schedule, bool only_files)
{
    uint64_t now_ns = pc_clock_ns(CLOCK_MONOTONIC);
    if (only_files ? !count_files(schedule) : !schedule->profiles)
        return;
    for (struct pc_planned_profile *profile = schedule->profiles; profile;
         profile = profile->next) {
        if (only_files && profile->request)
            continue;
        if (profile->phase == OPEN && take_step(profile, PC_PROFILE_END, now_ns))
            profile->phase = ENDED;
        if (profile->phase == ENDED && take_step(profile, PC_PROFILE_FINISH, now_ns))
            profile->phase = FINISHING;
    }
    const char *problem = schedule->profiler->catch_up(schedule->profiling);
    deliver_finished(schedule);
    for (struct pc_planned_profile *profile = schedule->profiles, *next; profile; profile = next) {
        next = profile->next;
        if (!only_files || !profile->request)
            give_up(schedule, profile, problem ?: "memory ran out", problem ? -ETIMEDOUT : -ENOMEM);
    }
}
