/*
 * writer [ORDER...]: carries out each order, or without any, each line of its input, which it then
 * answers with an empty line. An order makes writes to descriptor 77, of 1 to N bytes:
 *   N        N of them here      tN  in a new thread      fN  in a child
 *   cN       none, but moves to CPU N
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MARKED_FD = 77, MOST_WRITES = 1 << 24 };

static char zeros[MOST_WRITES];

static void inner_write(size_t size)
{
    if (write(MARKED_FD, zeros, size % MOST_WRITES) < 0)
        exit(1);
}

static void *outer_loop(void *count)
{
    for (size_t i = 1; i <= (size_t)count; i++)
        inner_write(i);
    return NULL;
}

static void obey(const char *order)
{
    size_t count = strtoul(order + (*order > '9'), NULL, 10);
    pthread_t thread;
    cpu_set_t cpus = {0};
    if (*order == 't') {
        if (pthread_create(&thread, NULL, outer_loop, (void *)count) || pthread_join(thread, NULL))
            exit(1);
    } else if (*order == 'f') {
        if (fork() == 0)
            _exit(outer_loop((void *)count) != NULL);
        wait(NULL);
    } else if (*order == 'c') {
        CPU_SET(count, &cpus);
        if (sched_setaffinity(0, sizeof cpus, &cpus) < 0)
            exit(1);
    } else {
        outer_loop((void *)count);
    }
}

int main(int argc, char **argv)
{
    char line[32];
    if (dup2(open("/dev/null", O_WRONLY), MARKED_FD) < 0)
        return 1;
    for (int i = 1; i < argc; i++)
        obey(argv[i]);
    while (argc == 1 && fgets(line, sizeof line, stdin)) {
        obey(line);
        if (write(STDOUT_FILENO, "\n", 1) < 0)
            return 1;
    }
    return 0;
}
