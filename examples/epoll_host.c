/* A host with an event loop of its own. It counts until its standard input ends, and reloads the
 * config for each line that it reads.
 *
 *     epoll_host [CONFIG]
 */
#include <pcollect/pcollect.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

static const char builtin_config[] = "[group system]\n"
                                     "events = context-switches, page-faults\n"
                                     "interval = 1s\n";

static void print_counts(void *context, const struct pcollect_counts *counts)
{
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        const struct pcollect_detail *detail = counts->details[i];
        fprintf(context, "%s %s ", counts->group->name, reading->quantity->name);
        if (reading->scope->keys & PCOLLECT_PER_PROCESS) /* one of the keys that a scope may have */
            fprintf(context, "process=%d ", reading->scope->process);
        if (pcollect_status_has_value(reading->status))
            fprintf(context, "%.15g", reading->value);
        else
            fputs("-", context);
        if (detail->histogram && !detail->histogram->is_signed && reading->count)
            fprintf(context, " p99=%.15g", (double)detail->histogram->p99);
        if (detail->reason)
            fprintf(context, " (%s: %s)", pcollect_status_name(reading->status), detail->reason);
        fputs("\n", context);
    }
    fflush(context);
}

/* Starts an engine, or switches the one that is there to the config as it is now. */
static int configure(struct pcollect_engine **engine, const char *path,
                     struct pcollect_error *error)
{
    struct pcollect_options options = {
        .size = sizeof(options), .context = stdout, .on_counts = print_counts};
    struct pcollect_config *config = NULL;
    int result = pcollect_config_new(&config, error);
    if (result >= 0)
        result = path ? pcollect_config_load(config, path, error)
                      : pcollect_config_parse(config, builtin_config, error);
    if (result >= 0 && *engine)
        result = pcollect_engine_reload(*engine, config, error);
    else if (result >= 0 && (result = pcollect_engine_new(engine, config, &options, error)) >= 0)
        result = pcollect_engine_start(*engine, error);
    pcollect_config_free(config);
    return result;
}

static int watch(int loop, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(loop, EPOLL_CTL_ADD, fd, &event);
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : NULL;
    struct pcollect_engine *engine = NULL;
    struct pcollect_error error;
    int loop = epoll_create1(EPOLL_CLOEXEC);
    int result = configure(&engine, path, &error) < 0 ? -1 : 0;
    if (result == 0 && (watch(loop, pcollect_engine_fd(engine)) || watch(loop, STDIN_FILENO))) {
        snprintf(error.message, sizeof(error.message), "standard input must be a pipe or terminal");
        result = -1;
    }

    while (result == 0) {
        struct epoll_event event;
        char line[256];
        if (epoll_wait(loop, &event, 1, -1) < 1)
            continue;
        if (event.data.fd != STDIN_FILENO)
            result = pcollect_engine_dispatch(engine, 0, &error);
        else if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
            break;
        else if (configure(&engine, path, &error) < 0)
            fprintf(stderr, "the old config stays: %s\n", error.message);
    }

    if (result >= 0)
        result = pcollect_engine_stop(engine, &error); /* delivers the last interval */
    if (result < 0)
        fprintf(stderr, "%s\n", error.message);
    pcollect_engine_free(engine);
    close(loop);
    return result < 0;
}
