/* One try: this thread does a counter's work while the library counts or samples it. */
#ifndef CLI_VERIFY_MEASURE_H
#define CLI_VERIFY_MEASURE_H

#include "cli/verify/counters.h"

#include <pcollect/pcollect.h>

enum pc_verify_way {
    PC_VERIFY_PLAIN,
    PC_VERIFY_GROUP,
    PC_VERIFY_MULTIPLEXED,
    PC_VERIFY_SAMPLED,
    PC_VERIFY_REGISTERS,
    PC_VERIFY_WAYS
};

/* A counter on one CPU, to which the thread is bound. */
struct pc_verify_subject {
    const struct pcollect_options *options;
    const struct pc_known_counter *counter;
    int cpu;
    const char *pmu; /* of the kind of core on a hybrid CPU, else NULL */
    bool user_only;  /* it is opened with the modifier u */
    size_t copies;   /* that fit one kernel group; 0 until that is known */
};

enum pc_verify_result { PC_VERIFY_RIGHT, PC_VERIFY_WRONG, PC_VERIFY_SKIPPED };

struct pc_verify_outcome {
    enum pc_verify_result result;
    bool has_count;
    bool by_chance;               /* another try may well have a different result */
    double count;                 /* of the copy that is furthest from the answer, or of samples */
    struct pc_answer expected;    /* with the tolerance */
    struct pcollect_error reason; /* if it is skipped, or the count does not show what is wrong */
};

/* Finds out how the subject can be opened. If it cannot, returns false with a skipped outcome. */
bool pc_verify_prepare(struct pc_verify_subject *subject, struct pc_verify_outcome *outcome);

void pc_verify_try(struct pc_verify_subject *subject, enum pc_verify_way way,
                   struct pc_verify_outcome *outcome);

/* An engine for this thread, with one group. `keys` are more of its keys and their values, and end
 * with NULL. Free the engine even after a failure. */
int pc_verify_engine(struct pcollect_engine **engine, const struct pcollect_options *options,
                     const char *const *keys, struct pcollect_error *error);

#endif
