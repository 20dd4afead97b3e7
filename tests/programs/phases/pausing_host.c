/* pausing_host CONFIG: pauses, resumes and reads an engine that watches this thread, and prints
 * what each step has delivered by the time that it returns. */
#include <pcollect/pcollect.h>
#include <pcollect/recording.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct pcollect_error error;
static unsigned samples;

static void on_counts(void *context, const struct pcollect_counts *counts)
{
    (void)context;
    printf("%s=%llu%s ", counts->group->name, (unsigned long long)counts->readings[0].count,
           counts->duration_ns ? "" : "(paused)");
}

static void on_records(void *context, const struct pcollect_records *records)
{
    struct pcollect_sample sample;
    (void)context;
    for (size_t offset = 0; pcollect_records_next_sample(records, &offset, &sample) > 0;)
        samples++;
}

static const char *look_up(void *tid, const char *name)
{
    (void)name;
    return tid;
}

static void step(int result, int calls_afterwards)
{
    if (result < 0)
        printf("%s\n", error.message);
    else
        printf("samples=%u\n", samples);
    while (calls_afterwards--)
        syscall(SYS_getpriority, 77, 0);
}

int main(int argc, char **argv)
{
    struct pcollect_options options = {
        .size = sizeof(options), .on_counts = on_counts, .on_records = on_records};
    struct pcollect_config *config;
    struct pcollect_engine *engine;
    char tid[16];
    snprintf(tid, sizeof(tid), "%d", getpid());
    if (argc != 2 || pcollect_config_new(&config, &error) < 0)
        return 2;
    pcollect_config_set_variables(config, look_up, tid);
    if (pcollect_config_load(config, argv[1], &error) < 0 ||
        pcollect_engine_new(&engine, config, &options, &error) < 0) {
        step(-1, 0);
        return 1;
    }
    step(pcollect_engine_pause(engine, NULL, &error), 0);
    step(pcollect_engine_start(engine, &error), 1);
    step(pcollect_engine_pause(engine, NULL, &error), 20);
    step(pcollect_engine_read(engine, "a", &error), 20);
    step(pcollect_engine_read(engine, "a", &error), 20);
    step(pcollect_engine_resume(engine, NULL, &error), 300);
    step(pcollect_engine_resume(engine, NULL, &error), 0);
    step(pcollect_engine_read(engine, "c", &error), 0);
    step(pcollect_engine_pause(engine, "cals", &error), 0);
    step(pcollect_engine_read(engine, NULL, &error), 4000);
    step(pcollect_engine_stop(engine, &error), 0);
    pcollect_engine_free(engine);
    pcollect_config_free(config);
    return 0;
}
