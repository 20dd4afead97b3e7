/*
 * known_hits MARK STEP...
 *
 * Makes calls whose arguments are known. Its lseek calls fail, and carry MARK or the next number as
 * their third argument, by which a filter tells them from all others.
 *
 *   hit:FD:OFFSET[:TIMES]  lseek with MARK        end:FD:OFFSET[:TIMES]  with MARK + 1
 *   keys:FIRST:COUNT       a hit for each of COUNT descriptors, with that number as its offset
 *   sleep:MS[:TIMES]       name:TEXT       cpu:NUMBER       open:PATH
 *   wait                   prints a line, and reads one
 *   call:DEPTH:MS          `nested` calls itself, and sleeps at each level
 *   jump:DEPTH:MS          the same, but the innermost jumps back to the outermost
 *   fork ... exit          the steps between, in a child that is waited for
 *   thread ... exit        likewise in a thread
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long mark;
static jmp_buf outermost;

static void sleep_for(long milliseconds)
{
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    syscall(SYS_nanosleep, &time, NULL);
}

void nested(long level, long depth, long milliseconds, bool jumps);
static void (*volatile call_nested)(long, long, long, bool) = nested;

void nested(long level, long depth, long milliseconds, bool jumps)
{
    if (level == depth && jumps)
        longjmp(outermost, 1);
    if (level == 1 && jumps) {
        if (!setjmp(outermost))
            call_nested(2, depth, milliseconds, true);
    } else if (level < depth) {
        call_nested(level + 1, depth, milliseconds, jumps);
    }
    if (milliseconds)
        sleep_for(milliseconds);
    __asm__ volatile(""); /* so that no call above becomes a jump */
}

static bool is(const char *step, const char *name)
{
    return strcspn(step, ":") == strlen(name) && strncmp(step, name, strlen(name)) == 0;
}

static void take_step(const char *step)
{
    long long numbers[3] = {0, 0, 1};
    const char *text = strchr(step, ':');
    for (size_t i = 0, at = strcspn(step, ":"); i < 3 && step[at];
         i++, at += 1 + strcspn(step + at + 1, ":"))
        numbers[i] = (long long)strtoull(step + at + 1, NULL, 0);
    if (is(step, "hit") || is(step, "end")) {
        for (long long i = 0; i < numbers[2]; i++)
            syscall(SYS_lseek, (long)numbers[0], (long)numbers[1], mark + is(step, "end"));
    } else if (is(step, "keys")) {
        for (long fd = (long)numbers[0]; fd < numbers[0] + numbers[1]; fd++)
            syscall(SYS_lseek, fd, fd, mark);
    } else if (is(step, "sleep")) {
        for (long long i = 0; i < (numbers[1] ?: 1); i++)
            sleep_for((long)numbers[0]);
    } else if (is(step, "name") && text) {
        prctl(PR_SET_NAME, text + 1);
    } else if (is(step, "open") && text) {
        close(openat(AT_FDCWD, text + 1, O_RDONLY | O_NOCTTY));
    } else if (is(step, "cpu")) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET(numbers[0], &set);
        if (sched_setaffinity(0, sizeof(set), &set) < 0)
            exit(1);
    } else if (is(step, "wait")) {
        char byte;
        if (write(1, "\n", 1) < 0 || read(0, &byte, 1) < 0)
            exit(1);
    } else if (is(step, "call") || is(step, "jump")) {
        call_nested(1, (long)numbers[0], (long)numbers[1], is(step, "jump"));
    } else {
        fprintf(stderr, "unknown step '%s'\n", step);
        exit(2);
    }
}

static bool opens(const char *step)
{
    return is(step, "fork") || is(step, "thread");
}

static char **matching_exit(char **step)
{
    for (int depth = 1; depth && step[1];) {
        step++;
        depth += opens(*step) - is(*step, "exit");
    }
    return step;
}

static void *take_steps(void *first)
{
    for (char **step = first; *step && !is(*step, "exit"); step++) {
        pthread_t thread;
        if (!opens(*step)) {
            take_step(*step);
            continue;
        }
        if (is(*step, "thread")) {
            if (pthread_create(&thread, NULL, take_steps, step + 1) || pthread_join(thread, NULL))
                exit(1);
        } else if (fork() == 0) {
            take_steps(step + 1);
            _exit(0);
        } else {
            wait(NULL);
        }
        step = matching_exit(step);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    mark = strtol(argv[1], NULL, 10);
    take_steps(argv + 2);
    return 0;
}
