/* Finding out whether the kernel has dropped returns, where it keeps no count of those. */
#ifndef PLUGINS_PROBE_RETURNS_H
#define PLUGINS_PROBE_RETURNS_H

#include "lib/base/vector.h"
#include "plugins/shared/source.h"

/* Past 64 nested calls in one thread, a uretprobe only leaves a line in the kernel's log. */
struct pc_nesting_log {
    int fd; /* or -1 */
    unsigned lines;
    uint64_t burst_ns;       /* when the first of those lines was logged */
    uint64_t muted_until_ns; /* before then, the kernel may drop returns and log nothing */
};

void pc_nesting_log_open(struct pc_nesting_log *log);
/* Why returns may have been missed since the last call, or NULL. */
const char *pc_nesting_log_look(struct pc_nesting_log *log);

/* A kretprobe of the kprobe PMU awaits only a few returns at once, and tells nobody of the rest.
 * But none is missing if, on the whole machine, as many calls have returned as were made. */
struct pc_return_balance {
    PC_VECTOR(int) calls, returns;
    bool unknown;
};

/* `returning` is the kretprobe. What cannot be opened makes the balance unknown. */
void pc_return_balance_add(struct pc_return_balance *balance,
                           const struct pcollect_event *returning);
/* Why returns may have been missed so far, or NULL. */
const char *pc_return_balance_look(const struct pc_return_balance *balance);
void pc_return_balance_close(struct pc_return_balance *balance);

/* Opens a probe for the plugin's own use. Returns the descriptor or a negative errno. */
int pc_open_probe(const struct pcollect_event *event, int pid, int cpu, bool enabled);

#endif
