/* An output plugin: InfluxDB's line protocol. The core opens, buffers and rotates the file.
 *
 *     pcollect stat --plugin ./influx.so --format influx -o - -a -A -I 1s
 */
#include <errno.h>
#include <inttypes.h>
#include <pcollect/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int open_output(const struct pcollect_host *host, struct pcollect_stream *stream,
                       void **state)
{
    *state = stream;
    return PCOLLECT_HAS(host, abi) ? 0 : host->fail(host, -ENOTSUP, "it needs plugin ABI 1.1");
}

/* Names come from users and from the system, and must not be able to end a tag or a line. */
static void print_tag(FILE *text, const char *name, const char *value)
{
    if (*value)
        fprintf(text, ",%s=", name);
    for (; *value; value++) {
        if (strchr(" ,=", *value))
            fputc('\\', text);
        fputc((unsigned char)*value < ' ' || *value == '\\' ? '_' : *value, text);
    }
}

static void print_scope(FILE *text, const struct pcollect_scope *scope)
{
    static const char *const names[] = {"cpu", "core", "die", "package", "node", "thread", "pid"};
    const unsigned keys[] = {PCOLLECT_PER_CPU,     PCOLLECT_PER_CORE, PCOLLECT_PER_DIE,
                             PCOLLECT_PER_PACKAGE, PCOLLECT_PER_NODE, PCOLLECT_PER_THREAD,
                             PCOLLECT_PER_PROCESS};
    const int ids[] = {scope->cpu,  scope->core,   scope->die,    scope->package,
                       scope->node, scope->thread, scope->process};
    for (size_t i = 0; i < sizeof(ids) / sizeof(ids[0]); i++)
        if (scope->keys & keys[i])
            fprintf(text, ",%s=%d", names[i], ids[i]);
    print_tag(text, "pmu", scope->keys & PCOLLECT_PER_PMU ? scope->pmu : "");
    print_tag(text, "cgroup", scope->keys & PCOLLECT_PER_CGROUP ? scope->cgroup : "");
    print_tag(text, "comm", scope->keys & PCOLLECT_PER_COMM ? scope->comm : "");
    for (size_t i = 0; i < scope->by_count; i++) {
        const struct pcollect_key *key = &scope->by[i];
        char name[128], number[24];
        snprintf(name, sizeof(name), "by_%s", key->name);
        snprintf(number, sizeof(number), key->is_signed ? "%" PRId64 : "%" PRIu64, key->number);
        print_tag(text, name, key->text ? key->text : number);
    }
}

static int write_counts(void *state, const struct pcollect_counts *counts)
{
    struct pcollect_stream *stream = state;
    char *lines = NULL;
    size_t length = 0;
    FILE *text = open_memstream(&lines, &length);
    if (!text)
        return -ENOMEM;
    for (size_t i = 0; i < counts->reading_count; i++) {
        const struct pcollect_reading *reading = &counts->readings[i];
        fputs("pcollect", text);
        print_tag(text, "group", counts->group->name);
        print_tag(text, "event", reading->quantity->name);
        print_scope(text, reading->scope);
        for (size_t j = 0; j < counts->label_count; j++)
            print_tag(text, counts->labels[j].name, counts->labels[j].value);
        fprintf(text, " status=\"%s\"", pcollect_status_name(reading->status));
        if (pcollect_status_has_value(reading->status)) /* %f would follow the host's locale */
            fprintf(text, ",value=%.0fe-6", reading->value * 1e6);
        if (counts->details[i]->histogram && reading->count)
            fprintf(text, ",p99=%" PRId64, (int64_t)counts->details[i]->histogram->p99);
        fprintf(text, " %" PRIu64 "\n", counts->time_ns);
    }
    int result = fclose(text) == 0 ? stream->write(stream, lines, length) : -ENOMEM;
    free(lines);
    return result;
}

enum { FLAGS = PCOLLECT_OUTPUT_STREAM | PCOLLECT_OUTPUT_BREAKDOWNS };
static const struct pcollect_output output = {.size = sizeof(output),
                                              .format = "influx",
                                              .flags = FLAGS,
                                              .open = open_output,
                                              .counts = write_counts};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "influx",
                                              .description = "InfluxDB line protocol",
                                              .output = &output};

PCOLLECT_PLUGIN(plugin)
