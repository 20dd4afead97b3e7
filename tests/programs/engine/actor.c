/*
 * actor STEP...: does its steps in order. Its unit of work is one getppid call and one page fault,
 * so that there is an exact count with or without privileges.
 *
 *   work N          N units                      name NAME    renames its thread
 *   threads T N     T threads of N units each    enter DIR    moves itself into a cgroup
 *   children T N    T children of N units each   cpu N        moves itself to a CPU
 *   thread ... ;    a thread with those steps    child ... ;  a child with those steps
 *   join            waits for both kinds         exec PATH... becomes that program
 *   touch FILE      makes the file               await FILE   sleeps until it is there
 *   spin FILE       runs until it is there       yield N      sleeps N times
 */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_THREADS = 4096, PAGE = 65536 };

static pthread_t threads[MOST_THREADS];
static size_t thread_count;

static void *act(void *steps);

static void check(int failed, const char *what)
{
    if (!failed)
        return;
    perror(what);
    _exit(1);
}

static void work(long units)
{
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(page == MAP_FAILED, "mmap");
    for (long i = 0; i < units; i++) {
        syscall(SYS_getppid);
        *(volatile char *)page = 1;
        madvise(page, PAGE, MADV_DONTNEED);
    }
    munmap(page, PAGE);
}

static void start_thread(char **steps)
{
    check(thread_count == MOST_THREADS ||
              pthread_create(&threads[thread_count++], NULL, act, steps),
          "pthread_create");
}

static void start_child(char **steps)
{
    pid_t child = fork();
    check(child < 0, "fork");
    if (child > 0)
        return;
    thread_count = 0;
    act(steps);
    _exit(0);
}

static void join(void)
{
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
    for (int status; wait(&status) > 0;)
        check(status, "a child");
}

static void start_many(void (*start)(char **), char **arguments)
{
    char *steps[] = {"work", arguments[1], NULL};
    for (long i = atol(arguments[0]); i > 0; i--)
        start(steps);
    join();
}

static void enter(const char *cgroup)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/cgroup.procs", cgroup);
    int fd = open(path, O_WRONLY);
    check(fd < 0 || write(fd, "0", 1) != 1, path);
    close(fd);
}

static void move_to_cpu(int cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    check(sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
}

static char **after_block(char **step)
{
    for (int depth = 1; *step && depth; step++)
        depth += !strcmp(*step, "thread") + !strcmp(*step, "child") - !strcmp(*step, ";");
    return step;
}

/* Returns the next step. */
static char **take_step(const char *verb, char **rest)
{
    if (!strcmp(verb, "thread") || !strcmp(verb, "child")) {
        (*verb == 't' ? start_thread : start_child)(rest);
        return after_block(rest);
    }
    if (!strcmp(verb, "threads") || !strcmp(verb, "children")) {
        start_many(*verb == 't' ? start_thread : start_child, rest);
        return rest + 2;
    }
    if (!strcmp(verb, "join")) {
        join();
        return rest;
    }
    if (!strcmp(verb, "work"))
        work(atol(*rest));
    else if (!strcmp(verb, "name"))
        prctl(PR_SET_NAME, *rest);
    else if (!strcmp(verb, "enter"))
        enter(*rest);
    else if (!strcmp(verb, "cpu"))
        move_to_cpu(atoi(*rest));
    else if (!strcmp(verb, "touch"))
        close(creat(*rest, 0644));
    else if (!strcmp(verb, "await") || !strcmp(verb, "spin"))
        while (access(*rest, F_OK) < 0)
            check(*verb == 'a' && usleep(5000), "usleep");
    else if (!strcmp(verb, "yield"))
        for (long i = atol(*rest); i > 0; i--)
            usleep(1);
    else
        check(strcmp(verb, "exec") != 0 || execv(*rest, rest), verb);
    return rest + 1;
}

static void *act(void *steps)
{
    for (char **step = steps; *step && strcmp(*step, ";") != 0;)
        step = take_step(*step, step + 1);
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    act(argv + 1);
    return 0;
}
