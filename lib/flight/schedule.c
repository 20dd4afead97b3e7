#include "lib/flight/schedule.h"

#include "lib/base/clock.h"

#include <string.h>

#define LONGEST_PAUSE (3600 * PC_SECOND)

static uint64_t start_for(const struct pc_schedule *schedule, uint64_t moment_ns)
{
    return moment_ns > schedule->keep_ns ? moment_ns - schedule->keep_ns : 0;
}

bool pc_schedule_request(struct pc_schedule *schedule, const char *cause, uint64_t now_ns)
{
    if (schedule->count == PC_MOST_WAITING_DUMPS)
        return false;
    struct pc_dump *dump = &schedule->waiting[schedule->count++];
    *dump = (struct pc_dump){.moment_ns = now_ns,
                             .start_ns = start_for(schedule, now_ns),
                             .end_ns = now_ns + schedule->after_ns};
    size_t length = strnlen(cause, sizeof(dump->cause) - 1);
    while (length && (cause[length] & 0xc0) == 0x80) /* not in the middle of a character */
        length--;
    memcpy(dump->cause, cause, length);
    return true;
}

/* After a calm as long as a stretch, the next two turns are dumped at once. From then on the pause
 * between dumps doubles, so a trigger that flaps for a day adds a few dozen. */
bool pc_schedule_turn(struct pc_schedule *schedule, const char *cause, uint64_t now_ns)
{
    bool calm = !schedule->last_turn_ns || now_ns - schedule->last_turn_ns > schedule->keep_ns;
    schedule->last_turn_ns = now_ns;
    if (now_ns <= schedule->last_end_ns) /* the dump before has this moment too */
        return false;
    if ((!calm && now_ns - schedule->last_end_ns < schedule->pause_ns) ||
        !pc_schedule_request(schedule, cause, now_ns)) {
        schedule->passed_over++;
        return false;
    }
    struct pc_dump *dump = &schedule->waiting[schedule->count - 1];
    dump->triggered = true;
    dump->passed_over = schedule->passed_over;
    schedule->passed_over = 0;
    schedule->last_end_ns = dump->end_ns;
    uint64_t doubled = 2 * schedule->pause_ns;
    doubled = doubled < LONGEST_PAUSE ? doubled : LONGEST_PAUSE;
    schedule->pause_ns = calm ? 0 : doubled > schedule->keep_ns ? doubled : schedule->keep_ns;
    return true;
}

void pc_schedule_remove_first(struct pc_schedule *schedule)
{
    memmove(schedule->waiting, schedule->waiting + 1,
            --schedule->count * sizeof(*schedule->waiting));
}

uint64_t pc_schedule_horizon(const struct pc_schedule *schedule, uint64_t now_ns)
{
    uint64_t horizon = start_for(schedule, now_ns);
    for (size_t i = 0; i < schedule->count; i++)
        horizon = schedule->waiting[i].start_ns < horizon ? schedule->waiting[i].start_ns : horizon;
    return horizon;
}
