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
    (void)host;
    *state = stream;
    return 0;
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
    const struct {
        unsigned key;
        int id;
        const char *name;
    } ids[] = {
        {PCOLLECT_PER_CPU, scope->cpu, "cpu"},    {PCOLLECT_PER_CORE, scope->core, "core"},
        {PCOLLECT_PER_DIE, scope->die, "die"},    {PCOLLECT_PER_PACKAGE, scope->package, "package"},
        {PCOLLECT_PER_NODE, scope->node, "node"}, {PCOLLECT_PER_THREAD, scope->thread, "thread"}};
    for (size_t i = 0; i < sizeof(ids) / sizeof(ids[0]); i++)
        if (scope->keys & ids[i].key)
            fprintf(text, ",%s=%d", ids[i].name, ids[i].id);
    print_tag(text, "pmu", scope->keys & PCOLLECT_PER_PMU ? scope->pmu : "");
    print_tag(text, "cgroup", scope->keys & PCOLLECT_PER_CGROUP ? scope->cgroup : "");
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
        /* %f would follow the host's locale. */
        if (pcollect_status_has_value(reading->status))
            fprintf(text, ",value=%.0fe-6", reading->value * 1e6);
        fprintf(text, " %" PRIu64 "\n", counts->time_ns);
    }
    int result = fclose(text) == 0 ? stream->write(stream, lines, length) : -ENOMEM;
    free(lines);
    return result;
}

static const struct pcollect_output output = {.size = sizeof(output),
                                              .format = "influx",
                                              .flags = PCOLLECT_OUTPUT_STREAM,
                                              .open = open_output,
                                              .counts = write_counts};

static const struct pcollect_plugin plugin = {.abi = PCOLLECT_ABI,
                                              .size = sizeof(plugin),
                                              .name = "influx",
                                              .description = "InfluxDB line protocol",
                                              .output = &output};

PCOLLECT_PLUGIN(plugin)
