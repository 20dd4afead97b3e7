#include "cli/view/report/recorded_series.h"

#include "lib/base/histogram.h"
#include "lib/base/wide.h"
#include "lib/breakdown/keys.h"
#include "plugins/outputs/linked.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { PER_NAME = PCOLLECT_PER_THREAD | PCOLLECT_PER_PROCESS | PCOLLECT_PER_COMM };

struct pc_one_series {
    const struct pc_recorded_quantity *quantity;
    struct pcollect_scope scope;
    struct pcollect_key keys[PC_MOST_KEYS];
    char comm[PC_TASK_NAME_SIZE + 1];
    struct pcollect_detail detail;
    struct pc_histogram histogram;
};

struct pc_recorded_quantity *pc_recorded_series_add(struct pc_recorded_series *series,
                                                    const char *name,
                                                    const struct pc_breakdown *breakdown)
{
    struct pc_recorded_quantity *quantity =
        pc_must(PC_NEW(&series->arena, struct pc_recorded_quantity, 1));
    quantity->shown = (struct pcollect_quantity){.name = name, .unit = "", .scale = 1};
    pc_must_succeed(pc_breakdown_shape_quantity(&series->arena, breakdown, &quantity->shown));
    PC_APPEND(&series->quantities, quantity);
    return quantity;
}

static struct pc_one_series *add_series(struct pc_recorded_series *series,
                                        struct pc_recorded_quantity *quantity,
                                        const struct pcollect_scope *scope)
{
    struct pc_one_series *one = pc_must(PC_NEW(&series->arena, struct pc_one_series, 1));
    one->quantity = quantity;
    one->scope = *scope;
    one->scope.by = one->keys;
    one->scope.comm = scope->keys & PER_NAME ? one->comm : NULL;
    for (size_t i = 0; i < scope->by_count; i++) {
        one->keys[i] = scope->by[i];
        if (one->keys[i].text)
            one->keys[i].text = pc_must(pc_arena_strdup(&series->arena, one->keys[i].text));
    }
    one->histogram.summary.is_signed = quantity->shown.flags & PCOLLECT_QUANTITY_SIGNED;
    quantity->has_series = true;
    PC_APPEND(&series->all, one);
    return one;
}

/* Leaves the key in series->key. */
static struct pc_one_series *look_up(struct pc_recorded_series *series,
                                     const struct pc_recorded_quantity *quantity,
                                     const struct pcollect_scope *scope)
{
    struct pc_buffer *key = &series->key;
    key->length = 0;
    pc_buffer_printf(key, "%p %d %d %d %d %s", (const void *)quantity, scope->other, scope->cpu,
                     scope->thread, scope->process,
                     scope->keys & PCOLLECT_PER_COMM ? scope->comm : "");
    for (size_t i = 0; i < scope->by_count; i++) {
        pc_buffer_char(key, '\0');
        pc_buffer_append(key, &scope->by[i].number, sizeof(scope->by[i].number));
        pc_buffer_text(key, scope->by[i].text ?: "");
    }
    return pc_map_get(&series->by_key, pc_must_string(key), key->length);
}

struct pc_cell pc_recorded_series_find(struct pc_recorded_series *series,
                                       struct pc_recorded_quantity *quantity,
                                       const struct pc_actor *actor,
                                       const struct pcollect_key *keys)
{
    char comm[PC_TASK_NAME_SIZE + 1] = "";
    struct pcollect_key others[PC_MOST_KEYS];
    unsigned per = series->per;
    memcpy(comm, actor->comm, sizeof(actor->comm));
    struct pcollect_scope scope = {.keys = per,
                                   .cpu = per & PCOLLECT_PER_CPU ? actor->cpu : 0,
                                   .thread = per & PCOLLECT_PER_THREAD ? actor->tid : 0,
                                   .process = per & PCOLLECT_PER_PROCESS ? actor->pid : 0,
                                   .comm = comm,
                                   .by = keys,
                                   .by_count = quantity->shown.by_count};
    struct pc_one_series *one = look_up(series, quantity, &scope);
    if (!one && series->all.count >= series->most) {
        for (size_t i = 0; i < scope.by_count; i++)
            others[i] = (struct pcollect_key){.name = keys[i].name, .text = PCOLLECT_OTHER};
        scope = (struct pcollect_scope){.keys = per,
                                        .comm = strcpy(comm, PCOLLECT_OTHER),
                                        .by = others,
                                        .by_count = scope.by_count,
                                        .other = true};
        one = look_up(series, quantity, &scope);
    }
    if (!one) {
        one = add_series(series, quantity, &scope);
        const void *kept =
            pc_must(pc_arena_copy(&series->arena, series->key.data, series->key.length));
        pc_must_succeed(pc_map_put(&series->by_key, kept, series->key.length, one));
    }
    memcpy(one->comm, comm, sizeof(comm));
    if (quantity->shown.flags & PCOLLECT_QUANTITY_HISTOGRAM)
        return (struct pc_cell){.histogram = &one->histogram};
    return (struct pc_cell){.count = &one->detail.count};
}

/* ---- Printing ---- */

struct stream {
    struct pcollect_stream stream; /* first, so that it leads back here */
    struct pc_sink *sink;
};

static int write_out(struct pcollect_stream *stream, const void *data, size_t length)
{
    struct pc_sink *sink = ((struct stream *)stream)->sink;
    pc_buffer_append(&sink->text, data, length);
    pc_sink_spill(sink);
    return 0;
}

static size_t room(struct pcollect_stream *stream)
{
    (void)stream;
    return SIZE_MAX;
}

static struct pcollect_reading finish(struct pc_one_series *one)
{
    const struct pcollect_quantity *shown = &one->quantity->shown;
    struct pcollect_detail *detail = &one->detail;
    if (shown->flags & PCOLLECT_QUANTITY_HISTOGRAM) {
        detail->histogram = detail->total_histogram = pc_histogram_finish(&one->histogram);
        detail->count = pc_wide(detail->histogram->count, false);
    }
    detail->total = detail->count;
    detail->reason = one->quantity->shortfall;
    detail->total_status = detail->reason ? PCOLLECT_STATUS_PARTIAL : PCOLLECT_STATUS_OK;
    uint64_t count = pc_wide_clamp(detail->count, shown->flags & PCOLLECT_QUANTITY_SIGNED);
    double value = pc_wide_to_double(detail->count);
    return (struct pcollect_reading){shown, &one->scope, detail->total_status, value, value,
                                     count, count,       .raw = count};
}

static void write_counts(const struct pcollect_counts *counts, const char *title, bool json,
                         struct pc_sink *sink)
{
    const struct pcollect_output *output = json ? &pc_jsonl_output : &pc_table_output;
    struct pcollect_run run = {sizeof(run), &counts->group, 1, .command = title};
    struct stream stream = {
        {sizeof(stream.stream), write_out, room, .terminal = isatty(fileno(sink->file))}, sink};
    struct winsize window;
    void *state;
    if (ioctl(fileno(sink->file), TIOCGWINSZ, &window) == 0)
        stream.stream.columns = window.ws_col;
    pc_must_succeed(output->open(NULL, &stream.stream, &state));
    pc_must_succeed(output->configure ? output->configure(state, &run) : 0);
    pc_must_succeed(output->counts(state, counts));
    pc_must_succeed(output->close(state));
}

void pc_recorded_series_print(struct pc_recorded_series *series, const char *title,
                              struct pcollect_counts interval, bool json, struct pc_sink *sink)
{
    size_t quantity_count = series->quantities.count;
    __auto_type quantities = PC_ALLOCATE(const struct pcollect_quantity *, quantity_count);
    uint64_t *gaps = PC_ALLOCATE(uint64_t, quantity_count);
    for (size_t i = 0; i < quantity_count; i++) {
        struct pc_recorded_quantity *quantity = series->quantities.items[i];
        quantities[i] = &quantity->shown;
        gaps[i] = quantity->shortfall != NULL;
        if (!quantity->has_series) /* it still has to show that it is 0 */
            add_series(series, quantity, &(struct pcollect_scope){0});
    }
    struct pcollect_reading *readings = PC_ALLOCATE(struct pcollect_reading, series->all.count);
    __auto_type details = PC_ALLOCATE(const struct pcollect_detail *, series->all.count);
    for (size_t i = 0; i < series->all.count; i++) {
        readings[i] = finish(series->all.items[i]);
        details[i] = &series->all.items[i]->detail;
    }
    struct pcollect_group group = {.name = "report",
                                   .target = "command",
                                   .per = series->per,
                                   .quantities = quantities,
                                   .quantity_count = quantity_count};
    interval.group = &group;
    interval.readings = readings;
    interval.details = details;
    interval.reading_count = series->all.count;
    interval.gaps = gaps;
    interval.layout = 1;
    interval.last = true;
    write_counts(&interval, title, json, sink);
    free(quantities);
    free(gaps);
    free(readings);
    free(details);
}

void pc_recorded_series_free(struct pc_recorded_series *series)
{
    for (size_t i = 0; i < series->all.count; i++)
        pc_histogram_free(&series->all.items[i]->histogram);
    free(series->all.items);
    free(series->quantities.items);
    pc_map_free(&series->by_key);
    pc_buffer_free(&series->key);
    pc_arena_free(&series->arena);
}
