#include "cli/child.h"

#include "cli/process.h"
#include "lib/base/clock.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* What the child leaves in the memory that it shares with us until it executes. */
static volatile int entering_failure, executing_failure;

static _Noreturn void become_command(const struct pcollect_engine *engine,
                                     const char *const *command)
{
    /* First, because what follows the entering may be counted. */
    pc_process_restore();
    int result = pcollect_engine_enter_command(engine);
    if (result < 0) {
        entering_failure = -result;
        _exit(PC_EXIT_FAILURE);
    }
    execvp(command[0], (char *const *)command);
    executing_failure = errno;
    _exit(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool pc_command_exists(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name);
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        char path[PATH_MAX];
        int length = (int)strcspn(rest, ":");
        snprintf(path, sizeof(path), "%.*s%s%s", length, rest, length ? "/" : "", name);
        if (is_program(path))
            return true;
        rest += length;
    }
    return false;
}

int pc_child_start(struct pc_child *child, const struct pcollect_engine *engine,
                   const char *const *command)
{
    /* posix_spawn cannot lower a limit or enter a cgroup, and fork would copy our page tables.
     * The child makes only system calls, and we have no signal handlers. */
    pid_t pid = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (pid == 0)
        become_command(engine, command); /* NOLINT(clang-analyzer-unix.Vfork) */
    if (pid < 0) {
        pc_say("cannot start '%s': %s", command[0], strerror(errno));
        return PC_EXIT_FAILURE;
    }
    child->pid = pid;
    if (!entering_failure && !executing_failure)
        return 0;

    pc_child_reap(child, 0);
    if (entering_failure)
        pc_say("cannot move '%s' into its cgroup: %s", command[0], strerror(entering_failure));
    else if (executing_failure == ENOENT && !strchr(command[0], '/'))
        pc_say("%s: command not found", command[0]);
    else
        pc_say("cannot run '%s': %s", command[0], strerror(executing_failure));
    return child->status;
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * PC_SECOND + (uint64_t)time.tv_usec * 1000;
}

void pc_child_reap(struct pc_child *child, int flags)
{
    int status;
    struct rusage usage;
    if (child->pid && wait4(child->pid, &status, flags, &usage) == child->pid) {
        child->user_ns = nanoseconds(usage.ru_utime);
        child->system_ns = nanoseconds(usage.ru_stime);
        child->pid = 0;
        child->status =
            WIFSIGNALED(status) ? PC_EXIT_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    }
}
