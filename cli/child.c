#include "cli/child.h"

#include "cli/process.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* What the child leaves in the memory that it shares with us until it executes. */
struct failure {
    volatile int entering, executing;
};

static _Noreturn void become_command(const struct pcollect_engine *engine,
                                     const char *const *command, struct failure *failure)
{
    int result = pcollect_engine_enter_command(engine);
    if (result < 0) {
        failure->entering = -result;
        _exit(PC_EXIT_FAILURE);
    }
    pc_process_restore();
    execvp(command[0], (char *const *)command);
    failure->executing = errno;
    _exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int pc_child_start(struct pc_child *child, const struct pcollect_engine *engine,
                   const char *const *command)
{
    struct failure failure = {0};
    /* posix_spawn cannot lower a limit or enter a cgroup, and fork would copy our page tables.
     * The child makes only system calls, and we have no signal handlers. */
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        become_command(engine, command, &failure); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (pid < 0) {
        pc_say("cannot start '%s': %s", command[0], strerror(errno));
        return PC_EXIT_FAILURE;
    }
    child->pid = pid;
    if (!failure.entering && !failure.executing)
        return 0;

    pc_child_reap(child, 0);
    if (failure.entering)
        pc_say("cannot move '%s' into its cgroup: %s", command[0], strerror(failure.entering));
    else if (failure.executing == ENOENT && !strchr(command[0], '/'))
        pc_say("%s: command not found", command[0]);
    else
        pc_say("cannot run '%s': %s", command[0], strerror(failure.executing));
    return child->status;
}

void pc_child_reap(struct pc_child *child, int flags)
{
    int status;
    if (child->pid && waitpid(child->pid, &status, flags) == child->pid) {
        child->pid = 0;
        child->status =
            WIFSIGNALED(status) ? PC_EXIT_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    }
}
