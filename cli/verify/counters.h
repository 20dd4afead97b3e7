/* The counters that can be verified, each with work for which its answer is known. */
#ifndef CLI_VERIFY_COUNTERS_H
#define CLI_VERIFY_COUNTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A right count is from `least` to `most`. */
struct pc_answer {
    double least, most;
};

struct pc_known_counter {
    const char *name;
    const char *spec; /* before any modifier */
    /* Does a few milliseconds of work, and adds to the answer. Returns 0 or a negative errno. */
    int (*work)(struct pc_answer *answer);
    double tolerance;   /* the share by which a count that is not scaled may miss the answer */
    uint64_t period;    /* at which it is sampled; 0: it is not */
    bool hardware;      /* it takes a counter */
    bool user_space;    /* its answer is for user space alone */
    bool follows_time;  /* other tasks, or the hypervisor, can spoil any one try */
    bool in_known_loop; /* its work is done where pc_is_in_known_loop says */
};

extern const struct pc_known_counter pc_known_counters[];
extern const size_t pc_known_counter_count;

bool pc_is_in_known_loop(uint64_t address);

#endif
