#include "cli/inspect.h"

#include "cli/flags.h"
#include "cli/process.h"
#include "cli/run.h"
#include "cli/teardown.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"

int pc_inspect(const struct pc_arguments *arguments,
               int (*inspect)(const struct pc_arguments *arguments, struct pcollect_engine *engine,
                              struct pcollect_error *error))
{
    struct pcollect_options options = pc_engine_options(arguments);
    options.sysfs_root = pc_argument(arguments, "sysfs");
    options.default_output = true;

    struct pcollect_config *config;
    struct pcollect_engine *engine = NULL;
    struct pcollect_error error;
    int status, result = pc_config_from_arguments(&config, arguments, &error);
    if (result >= 0 && pc_argument(arguments, "print-config")) {
        status = pc_print_config(config);
    } else {
        if (result >= 0)
            result = pcollect_engine_new(&engine, config, &options, &error);
        status = inspect(arguments, result < 0 ? NULL : engine, &error);
    }
    pc_tear_down(engine);
    pcollect_config_free(config);
    return status;
}

void pc_append_cell(struct pc_buffer *line, const char *text, size_t width)
{
    size_t start = line->length;
    pc_escape_terminal(line, text);
    size_t used =
        line->length > start ? pc_display_width(line->data + start, line->length - start) : 0;
    for (; used < width; used++)
        pc_buffer_char(line, ' ');
}

void pc_append_member(struct pc_buffer *json, const char *name, const char *value)
{
    if (!value || !value[0])
        return;
    pc_buffer_text(json, ",\"");
    pc_buffer_text(json, name);
    pc_buffer_text(json, "\":");
    pc_escape_json(json, value);
}

void pc_append_words(struct pc_buffer *json, const char *name, const char *words)
{
    size_t count = 0;
    words = words ? words : "";
    for (size_t length; (length = strcspn(words += strspn(words, " "), " ")); words += length) {
        if (count++)
            pc_buffer_char(json, ',');
        else
            pc_buffer_printf(json, ",\"%s\":[", name);
        pc_escape_json_bytes(json, words, length);
    }
    pc_buffer_text(json, count ? "]" : "");
}

void pc_append_details(struct pc_buffer *line, const char *const (*details)[3], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!details[i][1] || !details[i][1][0])
            continue;
        pc_buffer_text(line, details[i][0]);
        pc_escape_terminal(line, details[i][1]);
        pc_buffer_text(line, details[i][2]);
    }
    while (line->length && line->data[line->length - 1] == ' ')
        line->length--;
}

static int take_snapshot(const struct pc_arguments *arguments, struct pcollect_engine *engine,
                         struct pcollect_error *error)
{
    if (!engine || pcollect_engine_snapshot(engine, arguments->operands[0], error) < 0)
        return pc_report(error);
    return 0;
}

int pc_snapshot(const struct pc_arguments *arguments)
{
    if (arguments->operands[0])
        return pc_inspect(arguments, take_snapshot);
    pc_say("snapshot needs a directory to write: pcollect snapshot DIR");
    return PC_EXIT_USAGE;
}
