#include "core/plugin/host.h"

#include "core/kernel/calls.h"
#include "core/plugin/claim.h"
#include "core/plugin/registry.h"
#include "core/plugin/timers.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"

#include <stdio.h>
#include <stdlib.h>

PCOLLECT_PRINTF(3, 4)
static void host_log(const struct pcollect_host *table, enum pcollect_log_level level,
                     const char *format, ...)
{
    struct pcollect_error text;
    va_list args;
    va_start(args, format);
    pc_vfail(&text, 0, format, args);
    va_end(args);
    pc_log(pc_host_of(table)->context, level, "%s: %s", pc_host_of(table)->name, text.message);
}

static void forget_failure(struct pc_host *host)
{
    free(host->failure);
    host->failure = NULL;
    host->failure_suggests = false;
}

PCOLLECT_PRINTF(3, 0)
static void record_failure(struct pc_host *host, const char *suggestion, const char *format,
                           va_list args)
{
    char *reason;
    forget_failure(host);
    if (vasprintf(&reason, format, args) < 0)
        return;
    if (!suggestion || !suggestion[0]) {
        host->failure = reason;
        return;
    }
    host->failure_suggests =
        asprintf(&host->failure, "%s" PC_SUGGESTION_HINT, reason, suggestion) >= 0;
    if (host->failure_suggests)
        free(reason);
    else
        host->failure = reason;
}

PCOLLECT_PRINTF(3, 4)
static int host_fail(const struct pcollect_host *table, int code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record_failure(pc_host_of(table), NULL, format, args);
    va_end(args);
    return code;
}

PCOLLECT_PRINTF(4, 5)
static int host_fail_suggesting(const struct pcollect_host *table, int code, const char *suggestion,
                                const char *format, ...)
{
    va_list args;
    va_start(args, format);
    record_failure(pc_host_of(table), suggestion, format, args);
    va_end(args);
    return code;
}

static const char *host_option(const struct pcollect_host *table, const char *name)
{
    return pc_options_text(&pc_host_of(table)->options, pc_host_of(table)->option_tables, name);
}

static uint64_t host_option_number(const struct pcollect_host *table, const char *name)
{
    return pc_options_number(&pc_host_of(table)->options, pc_host_of(table)->option_tables, name);
}

static int host_read_file(const struct pcollect_host *table, const char *path, char *text,
                          size_t size)
{
    return pc_sysfs_read_text(&pc_host_of(table)->context->sysfs, path, text, size);
}

static int host_open_file(const struct pcollect_host *table, const char *path)
{
    return pc_sysfs_open(&pc_host_of(table)->context->sysfs, path);
}

static int host_list_directory(const struct pcollect_host *table, const char *path,
                               int (*visit)(void *context, const char *name), void *context)
{
    return pc_sysfs_list(&pc_host_of(table)->context->sysfs, path, visit, context);
}

static int host_ioctl(const struct pcollect_host *table, int fd, unsigned long request,
                      const void *arg)
{
    (void)table;
    return pc_perf_ioctl(fd, request, (unsigned long)arg);
}

static int host_resolve(const struct pcollect_host *table, const char *spec,
                        struct pcollect_event_sink *sink)
{
    struct pc_host *host = pc_host_of(table);
    struct pcollect_error error;
    bool suggests;
    host->resolving = true;
    int result = pc_claim_for_plugin(host->registry, spec, sink, &suggests, &error);
    host->resolving = false;
    if (result >= 0)
        return PCOLLECT_CLAIMED;
    host_fail(table, result, "%s", error.message);
    host->failure_suggests = suggests;
    return result;
}

static int host_watch(const struct pcollect_host *table, int fd, uint32_t epoll_events,
                      pcollect_ready_fn *ready, void *context)
{
    return pc_loop_watch(&pc_host_of(table)->context->loop, fd, epoll_events, ready, context);
}

static void host_unwatch(const struct pcollect_host *table, int fd)
{
    pc_loop_unwatch(&pc_host_of(table)->context->loop, fd);
}

static const struct pcollect_health *host_health(const struct pcollect_host *table)
{
    return &pc_host_of(table)->context->health;
}

static void host_read_group(const struct pcollect_host *table, const char *name)
{
    struct pc_context *context = pc_host_of(table)->context;
    if (context->read_group)
        context->read_group(context, name);
}

static int host_own_thread(const struct pcollect_host *table, const int32_t *tid)
{
    struct pc_host *host = pc_host_of(table);
    if (host->thread)
        pc_context_remove_thread(host->context, host->thread);
    host->thread = tid;
    return tid ? pc_context_add_thread(host->context, tid) : 0;
}

static int host_find_namer(const struct pcollect_host *table, const struct pcollect_namer **namer)
{
    struct pcollect_error error;
    int result = pc_registry_find_namer(pc_host_of(table)->registry, namer, &error);
    return result < 0 ? table->fail(table, result, "%s", error.message) : 0;
}

void pc_host_init(struct pc_host *host, struct pc_context *context, struct pc_registry *registry,
                  const char *name)
{
    *host = (struct pc_host){.context = context, .registry = registry, .name = name};
    host->table = (struct pcollect_host){
        .size = sizeof(host->table),
        .live = context->sysfs.live,
        .log = host_log,
        .fail = host_fail,
        .option = host_option,
        .option_number = host_option_number,
        .read_file = host_read_file,
        .open_file = host_open_file,
        .list_directory = host_list_directory,
        .ioctl = host_ioctl,
        .resolve = host_resolve,
        .watch = host_watch,
        .unwatch = host_unwatch,
        .health = host_health,
        .read_group = host_read_group,
        .writer_threads = context->options.writer_threads,
        .abi = PCOLLECT_ABI,
        .version = PCOLLECT_VERSION,
        .fail_suggesting = host_fail_suggesting,
        .new_timer = pc_host_new_timer,
        .free_timer = pc_host_free_timer,
        .set_timer = pc_host_set_timer,
        .hasten_timer = pc_host_hasten_timer,
        .own_thread = host_own_thread,
        .find_namer = host_find_namer,
    };
}

void pc_host_free_timers(struct pc_host *host)
{
    while (host->timers)
        pc_host_free_timer(&host->table, host->timers);
}

void pc_host_free(struct pc_host *host)
{
    pc_host_free_timers(host);
    host_own_thread(&host->table, NULL);
    forget_failure(host);
}

int pc_host_result(struct pc_host *host, int result, struct pcollect_error *error)
{
    if (result < 0 && host->failure)
        pc_fail(error, result, "%s", host->failure);
    else if (result < 0)
        pc_fail(error, result, "%s: %s", host->name, strerror(-result));
    forget_failure(host);
    return result;
}
