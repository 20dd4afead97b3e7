/* The dumps that are to be written, and how often a trigger may add one. Times are on the monotonic
 * clock. A zeroed schedule with its two durations set is empty. */
#ifndef LIB_FLIGHT_SCHEDULE_H
#define LIB_FLIGHT_SCHEDULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PC_MOST_WAITING_DUMPS = 16, PC_LONGEST_CAUSE = 512 };

struct pc_dump {
    uint64_t moment_ns; /* when it was set off */
    uint64_t start_ns, end_ns;
    bool triggered;
    uint64_t passed_over; /* turns of the trigger since its dump before */
    char cause[PC_LONGEST_CAUSE];
};

struct pc_schedule {
    uint64_t keep_ns, after_ns;

    struct pc_dump waiting[PC_MOST_WAITING_DUMPS]; /* in the order of their moments */
    size_t count;
    uint64_t last_turn_ns, last_end_ns; /* of the trigger, and of its latest dump */
    uint64_t pause_ns;                  /* from that end until it may add another */
    uint64_t passed_over;
};

/* False if too many are waiting. A long cause is cut off. */
bool pc_schedule_request(struct pc_schedule *schedule, const char *cause, uint64_t now_ns);
/* The trigger has turned true. Returns whether that adds a dump. */
bool pc_schedule_turn(struct pc_schedule *schedule, const char *cause, uint64_t now_ns);
void pc_schedule_remove_first(struct pc_schedule *schedule);

/* No dump, waiting or yet to be asked for, needs what is older than this. */
uint64_t pc_schedule_horizon(const struct pc_schedule *schedule, uint64_t now_ns);

#endif
