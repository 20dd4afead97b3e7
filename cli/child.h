/* The measured command. */
#ifndef CLI_CHILD_H
#define CLI_CHILD_H

#include <pcollect/pcollect.h>
#include <sys/types.h>

enum { PC_EXIT_SIGNAL = 128 }; /* plus the signal's number */

/* A zeroed child was never started. */
struct pc_child {
    pid_t pid;                   /* 0 unless it is running */
    int status;                  /* as a shell reports it, once it has ended */
    uint64_t user_ns, system_ns; /* likewise, with its children's */
};

/* Returns 0, or says why it could not be started and returns the exit status for that. */
int pc_child_start(struct pc_child *child, const struct pcollect_engine *engine,
                   const char *const *command);

/* Takes its status if it has ended. `flags` are those of waitpid. */
void pc_child_reap(struct pc_child *child, int flags);

/* Whether there is a program of that name, in PATH unless the name has a slash. */
bool pc_command_exists(const char *name);

#endif
