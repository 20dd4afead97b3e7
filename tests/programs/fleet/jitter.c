/* Preloaded, it holds a thread back for up to a millisecond before each lock, as a busy machine
 * now and then does. */
#include <dlfcn.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    __typeof__(pthread_mutex_lock) *real = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    usleep((useconds_t)(now.tv_nsec % 1000));
    return real(mutex);
}
