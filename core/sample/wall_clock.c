/* Samples carry a clock that never jumps. Its distance from the wall clock dates them, and changes
 * when the wall clock is set or the machine sleeps. */
#include "core/sample/state.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

/* A step that is seen later than this after the last look may have come at any time since. */
#define STALLED_NS PC_SECOND

uint64_t pc_capture_anchor_clock(struct pcollect_capture *capture)
{
    enum { ATTEMPTS = 8, UNINTERRUPTED_NS = 20000 };
    uint64_t took = UINT64_MAX;
    for (int i = 0; i < ATTEMPTS && took > UNINTERRUPTED_NS; i++) {
        uint64_t before = pc_clock_ns(capture->clock);
        capture->wall_ns = pc_clock_ns(CLOCK_REALTIME);
        took = pc_clock_ns(capture->clock) - before;
        capture->clock_ns = before + took / 2;
    }
    return took;
}

/* The timer is never due, but the kernel cancels it, and so wakes us, when the clock is set. */
static void await_step(void *context, uint32_t events)
{
    struct pc_live_capture *live = context;
    static const struct itimerspec never = {
        .it_value.tv_sec = sizeof(time_t) > 4 ? INT64_MAX / PC_SECOND : INT32_MAX};
    (void)events;
    timerfd_settime(live->step_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

/* Without the timer, the next drain finds the step. */
void pc_wall_clock_watch(struct pc_live_capture *live)
{
    if (live->step_fd >= 0)
        return;
    live->step_fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    if (live->step_fd < 0)
        return;
    await_step(live, 0);
    if (pc_loop_watch(&live->context->loop, live->step_fd, EPOLLIN, await_step, live) < 0)
        pc_close(&live->step_fd);
}

void pc_wall_clock_unwatch(struct pc_live_capture *live)
{
    if (live->step_fd >= 0)
        pc_loop_unwatch(&live->context->loop, live->step_fd);
    pc_close(&live->step_fd);
}

void pc_wall_clock_follow(struct pc_live_capture *live)
{
    struct pcollect_capture now = {.clock = live->capture->clock};
    uint64_t uncertainty = pc_capture_anchor_clock(&now);
    int64_t step = (int64_t)(now.wall_ns - now.clock_ns - live->ledger.wall_shift);
    if ((uint64_t)llabs(step) <= uncertainty + PC_MILLISECOND)
        return;
    live->capture->wall_ns = now.wall_ns;
    live->capture->clock_ns = now.clock_ns;
    struct pcollect_note note = {
        .kind = PCOLLECT_NOTE_CLOCK, .time_ns = now.clock_ns, .wall_ns = now.wall_ns};
    pc_live_capture_note(live, NULL, &note);
    for (size_t i = 0; i < live->samplers.count; i++)
        if (now.clock_ns > live->drained_ns + STALLED_NS)
            pc_sampler_gap(live->samplers.items[i],
                           "the wall clock was set while pcollect was stalled, so these samples' "
                           "dates may be wrong",
                           live->drained_ns, now.clock_ns);
}
