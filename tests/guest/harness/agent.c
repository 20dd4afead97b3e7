/*
 * The guest's process 1. It takes one request a line on standard input:
 *
 *   run UID FOLDER   runs FOLDER/script into FOLDER/stdout and FOLDER/stderr; says "started PID"
 *   kill PID SIGNAL  as kill(2)
 *
 * and says "ended PID STATUS" when a child ends, with the status as a shell reports it.
 */
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static int redirect(int fd, const char *path, int flags)
{
    return dup2(open(path, flags | O_CLOEXEC), fd);
}

static void become_script(uid_t user, const char *folder)
{
    char script[PATH_MAX];
    sigset_t none;

    snprintf(script, sizeof script, "%s/script", folder);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (setsid() >= 0 && chdir(folder) == 0 && redirect(0, "/dev/null", O_RDONLY) >= 0 &&
        redirect(1, "stdout", O_WRONLY | O_APPEND) >= 0 &&
        redirect(2, "stderr", O_WRONLY | O_APPEND) >= 0 && setgroups(0, NULL) == 0 &&
        setgid(user) == 0 && setuid(user) == 0)
        execl("/bin/sh", "sh", script, NULL);
    perror(script);
    _exit(127);
}

static void serve_request(void)
{
    char line[PATH_MAX], *rest;

    if (!fgets(line, sizeof line, stdin))
        exit(1);
    line[strcspn(line, "\n")] = '\0';
    long number = strtol(line + strcspn(line, " "), &rest, 10);
    if (line[0] == 'k') {
        kill((pid_t)number, (int)strtol(rest, NULL, 10));
        return;
    }
    pid_t child = fork();
    if (child == 0)
        become_script((uid_t)number, rest + 1);
    dprintf(1, "started %d\n", child);
}

static void report_ends(int signals)
{
    struct signalfd_siginfo signal;
    int status;
    pid_t child;

    if (read(signals, &signal, sizeof signal) < 0)
        exit(1);
    while ((child = waitpid(-1, &status, WNOHANG)) > 0)
        dprintf(1, "ended %d %d\n", child,
                WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

int main(void)
{
    sigset_t children;

    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    struct pollfd sources[] = {{.fd = 0, .events = POLLIN},
                               {.fd = signalfd(-1, &children, SFD_CLOEXEC), .events = POLLIN}};
    setvbuf(stdin, NULL, _IONBF, 0); /* or poll would miss a request that is already buffered */
    dprintf(1, "ready\n");
    while (poll(sources, 2, -1) > 0) {
        if (sources[0].revents)
            serve_request();
        if (sources[1].revents)
            report_ends(sources[1].fd);
    }
    return 1;
}
