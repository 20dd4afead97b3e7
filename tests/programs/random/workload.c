/*
 * Does what its arguments say, and writes down the truth about the calls that it makes.
 *
 *   calls FD WHENCE N   N times lseek(FD, 3, WHENCE) and getpriority(), inside one_call()
 *   cpu N | name TEXT | sleep MS | write FILE TEXT | mkdir DIR | rmdir DIR | rename OLD NEW
 *   fork ... end | thread ... end   those steps, beside the ones that follow
 *   join                waits for them, as the end of every block does
 *   exec PROGRAM        another copy of this one does the rest of the block
 *   signal N            to the collector, whose pid is in the file "collector"
 *   control COMMAND     to the collector, through the FIFOs "control" and "answers"
 *   await FILE          until it exists
 *
 * Each `calls` and each `control` writes a line to descriptor 9.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_TASKS = 64, TRUTH = 9 };

struct block {
    pthread_t threads[MOST_TASKS];
    pid_t children[MOST_TASKS];
    size_t thread_count, child_count;
};

static void check(int ok, const char *what)
{
    if (!ok) {
        perror(what);
        _exit(99);
    }
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static void read_text(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(fd, text, size - 1);
    check(length > 0, path);
    text[length] = '\0';
    close(fd);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

long one_call(long fd, long whence);
__attribute__((noinline)) long one_call(long fd, long whence)
{
    return syscall(SYS_lseek, fd, 3L, whence) + syscall(SYS_getpriority, 0L, 0L);
}

static void make_calls(long fd, long whence, long count)
{
    long (*volatile call)(long, long) = one_call; /* so that the compiler makes no copy of it */
    char comm[16], cgroups[4096], line[512];
    double start = now();
    for (long i = 0; i < count; i++)
        call(fd, whence);
    double end = now();
    prctl(PR_GET_NAME, comm);
    read_text("/proc/self/cgroup", cgroups, sizeof(cgroups));
    const char *cgroup = strstr(cgroups, "0::") ?: "0::/";
    int length = snprintf(line, sizeof(line), "%.6f %.6f %d %d %s %d %.*s %ld %ld %s\n", start, end,
                          getpid(), gettid(), comm, sched_getcpu(), (int)strcspn(cgroup + 3, "\n"),
                          cgroup + 3, whence, count, program_invocation_short_name);
    check(write(TRUTH, line, (size_t)length) == length, "truth");
}

static void pin(long cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    check(sched_setaffinity(0, sizeof(set), &set) == 0, "cpu");
}

static void write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    check(write(fd, text, strlen(text)) >= 0, path);
    close(fd);
}

static void signal_collector(long signal)
{
    char pid[32];
    read_text("collector", pid, sizeof(pid));
    check(kill((pid_t)number(pid), (int)signal) == 0, "signal");
}

static void control_collector(const char *command)
{
    char answer[8];
    int answers = open("answers", O_RDWR | O_CLOEXEC);
    write_text("control", command);
    check(read(answers, answer, sizeof(answer)) > 0, "answers");
    close(answers);
    check(dprintf(TRUTH, "%s\n", command) > 0, "truth");
}

/* A cgroup is busy until its last task has been freed. */
static void remove_directory(const char *path)
{
    while (rmdir(path) < 0) {
        check(errno == EBUSY, path);
        usleep(1000);
    }
}

static char **end_of_block(char **step)
{
    for (int depth = 1; *step; step++) {
        depth += strcmp(*step, "fork") == 0 || strcmp(*step, "thread") == 0;
        if (strcmp(*step, "end") == 0 && --depth == 0)
            break;
    }
    return step;
}

static void join(struct block *block)
{
    int status;
    while (block->thread_count)
        pthread_join(block->threads[--block->thread_count], NULL);
    while (block->child_count)
        check(waitpid(block->children[--block->child_count], &status, 0) > 0 && status == 0,
              "child");
}

static void *act(void *steps);

static void start_task(struct block *block, char **step)
{
    if (strcmp(*step, "thread") == 0) {
        errno = pthread_create(&block->threads[block->thread_count++], NULL, act, step + 1);
        check(errno == 0, "thread");
        return;
    }
    pid_t child = block->children[block->child_count++] = fork();
    check(child >= 0, "fork");
    if (child == 0) {
        act(step + 1);
        _exit(0);
    }
}

/* Returns how many arguments the step has. */
static int take_step(struct block *block, char **step)
{
#define IS(word) (strcmp(*step, word) == 0)
    if (IS("calls")) {
        make_calls(number(step[1]), number(step[2]), number(step[3]));
        return 3;
    }
    if (IS("write") || IS("rename")) {
        if (IS("write"))
            write_text(step[1], step[2]);
        else
            check(rename(step[1], step[2]) == 0, step[1]);
        return 2;
    }
    if (IS("fork") || IS("thread")) {
        start_task(block, step);
        return (int)(end_of_block(step + 1) - step);
    }
    if (IS("join") || IS("exec"))
        join(block);
    if (IS("join"))
        return 0;
    if (IS("exec"))
        check(execv(step[1], step + 1) == 0, step[1]);
    else if (IS("cpu"))
        pin(number(step[1]));
    else if (IS("name"))
        prctl(PR_SET_NAME, step[1]);
    else if (IS("sleep"))
        usleep((useconds_t)number(step[1]) * 1000);
    else if (IS("mkdir"))
        check(mkdir(step[1], 0755) == 0, step[1]);
    else if (IS("rmdir"))
        remove_directory(step[1]);
    else if (IS("signal"))
        signal_collector(number(step[1]));
    else if (IS("control"))
        control_collector(step[1]);
    else
        check(IS("await"), *step);
    while (IS("await") && access(step[1], F_OK) < 0)
        usleep(1000);
    return 1;
}

static void *act(void *steps)
{
    struct block block = {0};
    for (char **step = steps; *step && strcmp(*step, "end") != 0; step++)
        step += take_step(&block, step);
    join(&block);
    return NULL;
}

int main(int argc, char **argv)
{
    check(argc > 1, "no steps");
    act(argv + 1);
    return 0;
}
