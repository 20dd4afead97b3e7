/*
 * Usage: scripted_hits SCRIPT [LINE]
 *
 * Does what the lines of a script say, from LINE on, which counts from 0:
 *
 *   name TEXT                  renames the thread
 *   cpu N                      moves it there
 *   cgroup FOLDER              moves the process there
 *   tell WORD                  prints the word, the pid and the tid
 *   seek FD OFFSET WHENCE      calls lseek with those 64-bit numbers
 *   seeks FD COUNT STEP        calls it COUNT times, with offsets from 0 that grow by STEP
 *   signal ERRNO CODE          sends itself a SIGURG, which is ignored
 *   nap MICROSECONDS
 *   meet FIFO                  waits until someone opens it for writing
 *   thread LINE, fork LINE     starts a task at that line
 *   exec LINE
 *   end                        waits for the tasks that this one has started, and ends it
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_LINES = 1 << 14, MOST_STARTED = 64 };

static char script[1 << 20], *lines[MOST_LINES], **arguments;

struct task {
    pthread_t threads[MOST_STARTED];
    pid_t children[MOST_STARTED];
    int thread_count, child_count;
};

static void require(int condition, const char *line)
{
    if (!condition) {
        perror(line);
        _exit(1);
    }
}

static void *run(void *first);

static void start_child(struct task *task, unsigned long line)
{
    pid_t child = task->children[task->child_count++] = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        run((void *)line);
        _exit(0);
    }
}

static void finish(struct task *task)
{
    for (int i = 0; i < task->thread_count; i++)
        pthread_join(task->threads[i], NULL);
    for (int i = 0, status; i < task->child_count; i++)
        require(waitpid(task->children[i], &status, 0) > 0 && status == 0, "a child");
}

static void obey(struct task *task, const char *line)
{
    char verb[16] = "", text[256] = "", *rest = strchr(line, ' ');
    unsigned long numbers[3];
    require(sscanf(line, "%15s %200s", verb, text) == 2, line);
    for (int i = 0; i < 3; i++)
        numbers[i] = strtoul(rest, &rest, 0);
    if (strcmp(verb, "seek") == 0) {
        syscall(SYS_lseek, numbers[0], numbers[1], numbers[2]);
    } else if (strcmp(verb, "seeks") == 0) {
        for (unsigned long i = 0; i < numbers[1]; i++)
            syscall(SYS_lseek, numbers[0], i * numbers[2], 0);
    } else if (strcmp(verb, "signal") == 0) {
        siginfo_t info = {.si_errno = (int)numbers[0], .si_code = (int)numbers[1]};
        require(syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), SIGURG, &info) == 0, line);
    } else if (strcmp(verb, "name") == 0) {
        prctl(PR_SET_NAME, text);
    } else if (strcmp(verb, "cpu") == 0) {
        cpu_set_t set = {0};
        CPU_SET(numbers[0], &set);
        require(sched_setaffinity(0, sizeof(set), &set) == 0, line);
    } else if (strcmp(verb, "cgroup") == 0) {
        int procs = openat(open(text, O_PATH | O_CLOEXEC), "cgroup.procs", O_WRONLY | O_CLOEXEC);
        require(write(procs, "0", 1) == 1, line);
    } else if (strcmp(verb, "tell") == 0) {
        char told[300];
        int length = snprintf(told, sizeof(told), "%s %d %d\n", text, getpid(), gettid());
        require(write(STDOUT_FILENO, told, (size_t)length) == length, line);
    } else if (strcmp(verb, "nap") == 0) {
        usleep((useconds_t)numbers[0]);
    } else if (strcmp(verb, "meet") == 0) {
        require(close(open(text, O_RDONLY)) == 0, line);
    } else if (strcmp(verb, "thread") == 0) {
        pthread_t *thread = &task->threads[task->thread_count++];
        require(pthread_create(thread, NULL, run, (void *)numbers[0]) == 0, line);
    } else if (strcmp(verb, "fork") == 0) {
        start_child(task, numbers[0]);
    } else {
        require(strcmp(verb, "exec") == 0, line);
        execl(arguments[0], arguments[0], arguments[1], text, NULL);
        require(0, line);
    }
}

static void *run(void *first)
{
    struct task task = {0};
    for (char **line = lines + (unsigned long)first; *line && strcmp(*line, "end") != 0; line++)
        obey(&task, *line);
    finish(&task);
    return NULL;
}

int main(int argc, char **argv)
{
    arguments = argv;
    require(argc > 1 && read(open(argv[1], O_RDONLY | O_CLOEXEC), script, sizeof(script) - 1) > 0,
            "the script");
    char *rest = script;
    for (int i = 0; i < MOST_LINES - 1 && (lines[i] = strtok_r(rest, "\n", &rest));)
        i++;
    run((void *)(argc > 2 ? strtoul(argv[2], NULL, 10) : 0));
    return 0;
}
