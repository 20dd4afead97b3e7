/* calls [ACTION ARGUMENT]...: does each action in turn. Most take a number of times. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__clang__)
#define KEPT __attribute__((noinline, used))
#else
#define KEPT __attribute__((noipa, used))
#endif
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

static volatile long sink;

KEPT long add(long a, long b, long c, long d, long e, long f)
{
    sink = a;
    return a + b + c + d + e + f;
}

KEPT int look_up(const char *name, int key)
{
    sink = (unsigned char)*name;
    return key % 4 ? key : -2;
}

KEPT long descend(long depth) /* NOLINT(misc-no-recursion) */
{
    long below = depth > 1 ? descend(depth - 1) : 0;
    NO_TAIL_CALL;
    return below + 1;
}

/* It may end in a jump to another function, so its returns are left to the kernel. */
KEPT long descend_and_jump(long depth) /* NOLINT(misc-no-recursion) */
{
    if (depth <= 1)
        return labs(strtol("1", NULL, (int)sink & 8)) ? sysconf(_SC_PAGESIZE) : 0;
    long below = descend_and_jump(depth - 1);
    NO_TAIL_CALL;
    return below + 1;
}

/* What a compiler makes of one function: a copy for a constant, and a part that both the function
 * and a caller that has inlined its first test lead to. */
KEPT void scale_for_seven(void) __asm__("scale.constprop.0");
KEPT void scale_rest(long value) __asm__("scale.part.0");

void scale_for_seven(void)
{
    sink = 7;
}

void scale_rest(long value)
{
    sink = value;
}

KEPT void scale(long value)
{
    if (value % 2)
        scale_rest(value);
}

static void *call(void *times)
{
    for (long i = 0; i < (long)times; i++)
        add(i, 2, 3, 4, 5, -6);
    return NULL;
}

static void *nap(void *barrier)
{
    char byte;
    pthread_barrier_wait(barrier);
    return (void *)read((int)sink, &byte, 1);
}

static int count_sleepers(void)
{
    FILE *lines = popen("cat /proc/$PPID/task/*/wchan | grep -o pipe_read | wc -l", "r");
    char number[16] = "";
    if (!lines || !fgets(number, sizeof(number), lines))
        exit(1);
    pclose(lines);
    return (int)strtol(number, NULL, 10);
}

/* That many threads are inside read(2) at once. */
static void nap_together(long count)
{
    pthread_t *threads = calloc((size_t)count, sizeof(*threads));
    pthread_barrier_t barrier;
    int ends[2];
    if (!threads || pipe2(ends, O_CLOEXEC) < 0)
        exit(1);
    sink = ends[0];
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, nap, &barrier);
    pthread_barrier_wait(&barrier);
    while (count_sleepers() < count)
        continue;
    close(ends[1]);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

/* Each child ends on the CPU of its parent, which then makes a call. */
static void call_between_children(long times)
{
    for (long i = 0; i < times; i++) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
        call((void *)1);
    }
}

static void use_file(const char *path, int flags)
{
    char byte = '0';
    int fd = open(path, flags, 0666);
    if (fd < 0 || (flags == O_RDONLY ? read(fd, &byte, 1) : write(fd, &byte, 1)) < 0)
        exit(1);
    close(fd);
}

static void repeat(const char *action, long i)
{
    if (strcmp(action, "look_up") == 0)
        look_up(i % 2 ? "odd" : "even", (int)i);
    else if (strcmp(action, "scale") == 0)
        scale(i);
    else if (strcmp(action, "constant") == 0)
        scale_for_seven();
    else if (strcmp(action, "inlined") == 0)
        scale_rest(i);
    else if (strcmp(action, "getppid") == 0)
        syscall(SYS_getppid);
    else
        exit(2);
    NO_TAIL_CALL;
}

static void act(const char *action, const char *argument)
{
    long number = strtol(argument, NULL, 10);
    pthread_t thread;
    if (strcmp(action, "add") == 0) {
        call((void *)number);
    } else if (strcmp(action, "thread") == 0) {
        pthread_create(&thread, NULL, call, (void *)number);
        pthread_join(thread, NULL);
    } else if (strcmp(action, "child") == 0) {
        if (fork() == 0)
            _exit(call((void *)number) != NULL);
        wait(NULL);
    } else if (strcmp(action, "between_children") == 0) {
        call_between_children(number);
    } else if (strcmp(action, "descend") == 0) {
        descend(number);
    } else if (strcmp(action, "descend_and_jump") == 0) {
        descend_and_jump(number);
    } else if (strcmp(action, "nap") == 0) {
        nap_together(number);
    } else if (strcmp(action, "read") == 0) {
        use_file(argument, O_RDONLY);
    } else if (strcmp(action, "write") == 0) {
        use_file(argument, O_WRONLY | O_CREAT);
    } else {
        for (long i = 0; i < number; i++)
            repeat(action, i);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2)
        act(argv[i], argv[i + 1]);
    return 0;
}
