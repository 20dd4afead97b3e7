/*
 * churn FIRST COUNT ALIVE PAUSE_US: starts the containers FIRST to FIRST + COUNT - 1, and for each
 * removes the one that started ALIVE before it. Even ones are a kubelet's, each in a pod with a
 * pause container, and odd ones are Docker's. In each a process has some page faults, and ends.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATH = 256 };

struct container {
    char pod[PATH], pause[2 * PATH], own[2 * PATH], log[PATH], target[PATH];
};

static void check(int result, const char *what)
{
    if (result >= 0)
        return;
    perror(what);
    _exit(1);
}

static struct container describe(long number)
{
    struct container made = {0};
    if (number % 2) {
        snprintf(made.own, sizeof(made.own), "/sys/fs/cgroup/docker/%012lx%052x", number, 1);
        return made;
    }
    snprintf(made.pod, PATH, "/sys/fs/cgroup/kubepods/pod%032lx", number);
    snprintf(made.pause, sizeof(made.pause), "%s/f%011lx%052x", made.pod, number, 0);
    snprintf(made.own, sizeof(made.own), "%s/%012lx%052x", made.pod, number, 1);
    snprintf(made.log, PATH, "/var/log/containers/web-%ld_shop_app-%012lx%052x.log", number, number,
             1);
    snprintf(made.target, PATH, "/var/log/pods/shop_web-%ld_%032lx/app/0.log", number, number);
    return made;
}

static void run_in(const char *cgroup)
{
    int status;
    pid_t child = fork();
    check(child, "fork");
    if (child == 0) {
        static volatile char pages[4][4096];
        check(chdir(cgroup), cgroup);
        check((int)write(open("cgroup.procs", O_WRONLY), "0", 1), cgroup);
        for (int i = 0; i < 4; i++)
            pages[i][0]++;
        _exit(0);
    }
    check(waitpid(child, &status, 0) < 0 || status ? -1 : 0, "the child");
}

static void start(struct container container)
{
    if (container.pod[0])
        check(mkdir(container.pod, 0755) ?: mkdir(container.pause, 0755), container.pod);
    check(mkdir(container.own, 0755), container.own);
    run_in(container.own);
    if (container.pod[0])
        check(symlink(container.target, container.log), container.log);
}

static void end(struct container container)
{
    check(rmdir(container.own), container.own);
    if (container.pod[0])
        check(rmdir(container.pause) ?: rmdir(container.pod) ?: unlink(container.log), container.pod);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    long first = strtol(argv[1], NULL, 10), count = strtol(argv[2], NULL, 10);
    long alive = strtol(argv[3], NULL, 10), pause_us = strtol(argv[4], NULL, 10);
    for (long number = first; number < first + count; number++) {
        start(describe(number));
        if (number >= alive)
            end(describe(number - alive));
        usleep((useconds_t)pause_us);
    }
    return 0;
}
