/* Prints the functions on the stack of on_counts, innermost first; "?" for one that has no name. */
#include <dlfcn.h>
#include <execinfo.h>
#include <pcollect/pcollect.h>
#include <stdio.h>

enum { MOST_FRAMES = 64 };

static void print_stack(void *context, const struct pcollect_counts *counts)
{
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    (void)counts;
    for (int i = 0; i < count; i++) {
        Dl_info found;
        puts(dladdr(frames[i], &found) && found.dli_sname ? found.dli_sname : "?");
    }
    *(bool *)context = true;
}

__attribute__((visibility("default"))) int main(void)
{
    bool printed = false;
    struct pcollect_options options = {.size = sizeof(options),
                                       .command = (const char *[]){"true", NULL},
                                       .context = &printed,
                                       .on_counts = print_stack};
    struct pcollect_config *config = NULL;
    struct pcollect_engine *engine = NULL;
    struct pcollect_error error;
    int result = pcollect_config_new(&config, &error);
    if (result >= 0)
        result =
            pcollect_config_parse(config, "[group g]\nevents = task-clock\ninterval = 1ms", &error);
    if (result >= 0)
        result = pcollect_engine_new(&engine, config, &options, &error);
    if (result >= 0)
        result = pcollect_engine_start(engine, &error);
    while (result == 0 && !printed)
        result = pcollect_engine_dispatch(engine, -1, &error);
    if (result < 0)
        fprintf(stderr, "%s\n", error.message);
    pcollect_engine_free(engine);
    pcollect_config_free(config);
    return result < 0;
}
