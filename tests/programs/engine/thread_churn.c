/*
 * thread_churn IDLE PAUSE_US: keeps starting threads, which stay, until standard input gives a
 * byte. Then each thread calls getppid once, and the number of calls is printed.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_THREADS = 1000, STACK_SIZE = 256 * 1024 };

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t threads[MOST_THREADS];
static int count;
static atomic_bool stop;

static void *call_once(void *unused)
{
    pthread_rwlock_rdlock(&gate);
    syscall(SYS_getppid);
    return unused;
}

static void start_one(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    if (count < MOST_THREADS && pthread_create(&threads[count], &attributes, call_once, NULL) == 0)
        count++;
    pthread_attr_destroy(&attributes);
}

static void *keep_starting(void *pause)
{
    while (!stop) {
        start_one();
        usleep(*(const useconds_t *)pause);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t starter;
    if (argc != 3)
        return 2;
    useconds_t pause = (useconds_t)strtoul(argv[2], NULL, 10);
    pthread_rwlock_wrlock(&gate);
    for (long idle = strtol(argv[1], NULL, 10); idle > 0; idle--)
        start_one();
    pthread_create(&starter, NULL, keep_starting, &pause);
    puts("ready");
    fflush(stdout);
    getchar();
    stop = true;
    pthread_join(starter, NULL);
    pthread_rwlock_unlock(&gate);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%d\n", count);
    return 0;
}
