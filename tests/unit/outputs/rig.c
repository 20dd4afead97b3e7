#include "tests/unit/outputs/rig.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/wide.h"
#include "lib/files/claim.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct rig rig;

static int put(void *state, const char *text)
{
    struct pcollect_stream *stream = state;
    return stream->write(stream, text, strlen(text));
}

static int open_binary(const struct pcollect_host *host, struct pcollect_stream *stream,
                       void **state)
{
    (void)host;
    *state = stream;
    return 0;
}

static int begin_binary(void *state)
{
    return put(state, "<");
}

static int end_binary(void *state)
{
    return put(state, ">");
}

static int count_binary(void *state, const struct pcollect_counts *counts)
{
    char text[32];
    snprintf(text, sizeof(text), "%" PRIu64 ";", counts->readings[0].count);
    return put(state, text);
}

static const struct pcollect_output binary = {.size = sizeof(binary),
                                              .format = "binary",
                                              .flags = PCOLLECT_OUTPUT_STREAM |
                                                       PCOLLECT_OUTPUT_RECORDING,
                                              .open = open_binary,
                                              .begin = begin_binary,
                                              .end = end_binary,
                                              .counts = count_binary};
static const struct pcollect_plugin plugin = {
    .abi = PCOLLECT_ABI, .size = sizeof(plugin), .name = "binary", .output = &binary};

static int count_plain(void *state, const struct pcollect_counts *counts)
{
    struct pc_buffer text = {0};
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        const struct pcollect_quantity *quantity = reading->quantity;
        if (reading->scope->keys & PCOLLECT_PER_CPU)
            pc_buffer_printf(&text, "cpu%d ", reading->scope->cpu);
        pc_buffer_printf(&text, "%s ", quantity->name);
        if (pcollect_quantity_is_integer(quantity))
            pc_buffer_printf(&text, "%" PRIu64 " of %" PRIu64, reading->count,
                             reading->total_count);
        else
            pc_buffer_printf(&text, "%g of %g", reading->value, reading->total);
        pc_buffer_printf(&text, "%s%s %s\n", quantity->unit[0] ? " " : "", quantity->unit,
                         pcollect_status_name(reading->status));
    }
    int result = put(state, pc_buffer_string(&text));
    pc_buffer_free(&text);
    return result;
}

static const struct pcollect_output plain = {.size = sizeof(plain),
                                             .format = "plain",
                                             .flags = PCOLLECT_OUTPUT_STREAM,
                                             .open = open_binary,
                                             .counts = count_plain};
static const struct pcollect_plugin plain_plugin = {
    .abi = PCOLLECT_ABI, .size = sizeof(plain_plugin), .name = "plain", .output = &plain};
static const struct pcollect_plugin *const plugins[] = {&plugin, &plain_plugin, NULL};

static void keep_log(void *context, enum pcollect_log_level level, const char *message)
{
    (void)context;
    (void)level;
    pc_buffer_printf(&rig.log, "%s\n", message);
}

int rig_set_up(void **state)
{
    (void)state;
    rig = (struct rig){.directory = "/tmp/pcollect-outputs-XXXXXX",
                       .context.options = {.plugin_directory = TEST_PLUGIN_DIRECTORY,
                                           .plugins = plugins,
                                           .on_log = keep_log}};
    return !mkdtemp(rig.directory) || chdir(rig.directory) < 0 || pc_loop_open(&rig.context.loop);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int rig_tear_down(void **state)
{
    (void)state;
    rig_abandon();
    pc_loop_close(&rig.context.loop);
    free(rig.context.writers.items);
    pc_buffer_free(&rig.log);
    pc_buffer_free(&rig.file);
    return nftw(rig.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void free_generation(struct generation *generation)
{
    if (!generation)
        return;
    pc_router_free(generation->outputs);
    pc_registry_close(&generation->registry);
    pc_settings_free(&generation->settings);
    free(generation);
}

static int open_generation(const char *format, va_list args) PCOLLECT_PRINTF(1, 0);
static int open_generation(const char *format, va_list args)
{
    char text[1024];
    vsnprintf(text, sizeof(text), format, args);
    struct generation *next = calloc(1, sizeof(*next)), *previous = rig.now;
    struct pcollect_config *config;
    assert_int_equal(pcollect_config_new(&config, NULL), 0);
    if (pcollect_config_parse(config, text, &rig.error) < 0 ||
        pc_settings_compile(&next->settings, config, rig.context.options.command, &rig.error) < 0 ||
        pc_registry_open(&next->registry, &rig.context, &next->settings, &rig.error) < 0)
        fail_msg("%s", rig.error.message);
    pcollect_config_free(config);
    for (size_t i = 0; i < next->settings.group_count; i++) {
        const struct pc_group_settings *group = &next->settings.groups[i];
        next->groups[i] = (struct pcollect_group){.name = group->name,
                                                  .target = group->target_text,
                                                  .per = group->per,
                                                  .interval_ns = group->interval_ns};
        next->groups[i].per |= rig.per;
        next->groups[i].quantities = rig.quantities;
        while (rig.quantities && rig.quantities[next->groups[i].quantity_count])
            next->groups[i].quantity_count++;
        next->group_list[i] = &next->groups[i];
    }
    int result = pc_router_new(&next->outputs, &next->registry, &rig.error)
                     ?: pc_router_open(next->outputs, next->group_list,
                                       previous ? previous->outputs : NULL, &rig.error);
    free_generation(result < 0 ? next : previous);
    rig.now = result < 0 ? previous : next;
    rig.context.layouts++;
    return result;
}

int rig_open(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = open_generation(format, args);
    va_end(args);
    return result;
}

void rig_start(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = open_generation(format, args);
    va_end(args);
    if (result < 0)
        fail_msg("%s", rig.error.message);
    pc_router_commit(rig.now->outputs, rig.now->group_list);
}

int rig_stop(void)
{
    int result = pc_router_close(rig.now->outputs, &rig.error);
    rig_abandon();
    return result;
}

void rig_abandon(void)
{
    free_generation(rig.now);
    rig.now = NULL;
}

static struct pcollect_detail usual_detail(const struct pcollect_reading *reading)
{
    static const char *const reasons[PCOLLECT_STATUS_DENIED + 1] = {
        [PCOLLECT_STATUS_PARTIAL] = "a CPU left", [PCOLLECT_STATUS_NOT_COUNTED] = "no counter"};
    bool is_signed = reading->quantity->flags & PCOLLECT_QUANTITY_SIGNED;
    return (struct pcollect_detail){.reason = reading->quantity->reason ?: reasons[reading->status],
                                    .total_status = reading->status < PCOLLECT_STATUS_PARTIAL
                                                        ? reading->status
                                                        : PCOLLECT_STATUS_PARTIAL,
                                    .count = pc_wide(reading->count, is_signed),
                                    .total = pc_wide(reading->total_count, is_signed)};
}

void rig_deliver(const struct pcollect_reading *readings, size_t count, bool last)
{
    static const struct pcollect_detail *details[RIG_READINGS];
    static const struct pcollect_quantity *quantities[RIG_QUANTITIES];
    struct pcollect_group group = rig.now->groups[0];
    for (size_t i = 0; i < count; i++) {
        rig.usual[i] = usual_detail(&readings[i]);
        details[i] = rig.details[i] ?: &rig.usual[i];
    }
    if (!group.quantities) {
        group.quantities = quantities;
        for (size_t i = 0; i < count && readings[i].scope == readings[0].scope; i++)
            quantities[group.quantity_count++] = readings[i].quantity;
    }
    struct pcollect_counts counts = {.group = &group,
                                     .labels = rig.now->settings.labels,
                                     .label_count = rig.now->settings.label_count,
                                     .readings = readings,
                                     .reading_count = count,
                                     .layout = rig.context.layouts,
                                     .time_ns = 1700000000012345678,
                                     .elapsed_ns = 2 * PC_SECOND,
                                     .duration_ns = 2 * PC_SECOND,
                                     .last = last,
                                     .details = details,
                                     .gaps = rig.gaps};
    pc_router_counts(rig.now->outputs, &counts);
}

void rig_count(uint64_t count, size_t rows)
{
    static const struct pcollect_quantity event = {.name = "e", .unit = "", .scale = 1};
    static struct pcollect_reading readings[RIG_READINGS];
    for (size_t i = 0; i < rows; i++)
        readings[i] =
            (struct pcollect_reading){.quantity = &event, .scope = &rig.scopes[i], .count = count};
    rig_deliver(readings, rows, false);
}

void rig_dispatch(int timeout_ms)
{
    assert_int_equal(pc_loop_dispatch(&rig.context.loop, timeout_ms), 0);
}

const char *rig_read(const char *path)
{
    rig.file.length = 0;
    return pc_read_file(AT_FDCWD, path, &rig.file, 1 << 30) < 0 ? NULL : rig.file.data;
}

void rig_write(const char *path, const char *text)
{
    int fd = pc_create_file(path, 0644, NULL);
    assert_int_equal(pc_write_all(fd, text, strlen(text)), 0);
    close(fd);
}

size_t rig_occurrences(const char *text, const char *part)
{
    size_t count = 0, length = strlen(part);
    for (; text && *text; text++)
        count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

size_t rig_logged(const char *part)
{
    return rig_occurrences(pc_buffer_string(&rig.log), part);
}
