/* self_regions CONFIG: prints the readings of regions that call getppid() 0, 10, 10 and 1000 times.
 * The third also starts a thread and a child, which make calls of their own. */
#include <pcollect/self.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *make_calls(void *count)
{
    for (uintptr_t i = 0; i < (uintptr_t)count; i++)
        getppid();
    return NULL;
}

static void make_calls_elsewhere(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, make_calls, (void *)7) == 0)
        pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(make_calls((void *)7) != NULL);
    wait(NULL);
}

int main(int argc, char **argv)
{
    static const uintptr_t calls[] = {0, 10, 10, 1000};
    struct pcollect_config *config = NULL;
    struct pcollect_self *self = NULL;
    struct pcollect_error error;
    const struct pcollect_reading *readings;
    int count = pcollect_config_new(&config, &error)
                    ?: pcollect_config_parse(config, argc > 1 ? argv[1] : "", &error)
                           ?: pcollect_self_open_config(&self, config, NULL, &error);
    pcollect_config_free(config);
    for (int region = 0; region < 4 && count >= 0; region++) {
        make_calls((void *)calls[region]);
        if (region == 2)
            make_calls_elsewhere();
        count = pcollect_self_read(self, &readings, &error);
        for (int i = 0; i < count; i++)
            printf("%s %s %.0f %.0f\n", readings[i].quantity->name,
                   pcollect_status_name(readings[i].status), readings[i].value, readings[i].total);
    }
    if (count < 0)
        fprintf(stderr, "%s\n", error.message);
    pcollect_self_close(self);
    return count < 0;
}
