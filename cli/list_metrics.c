/* `list metrics`: those that this machine can compute, and then the others with the reason. */
#include "cli/inspect.h"
#include "cli/process.h"
#include "lib/base/escape.h"

#include <pcollect/plugin.h>

enum { NAME_WIDTH = 44 };

struct page {
    bool json, names_only;
    struct pc_buffer computable, others;
    struct pc_buffer name;
};

static void append_json(struct pc_buffer *json, const char *name, const char *plugin,
                        const struct pcollect_metric *metric)
{
    const char *const members[][2] = {{"plugin", plugin},
                                      {"unit", metric->unit},
                                      {"description", metric->description},
                                      {"expression", metric->expression},
                                      {"parent", metric->parent},
                                      {"threshold", metric->threshold},
                                      {"reason", metric->reason}};
    pc_buffer_text(json, json->length ? ",\n{\"name\":" : "{\"name\":");
    pc_escape_json(json, name);
    for (size_t i = 0; i < PC_COUNT(members); i++)
        pc_append_member(json, members[i][0], members[i][1]);
    pc_append_words(json, "sets", metric->sets);
    pc_buffer_char(json, '}');
}

static void append_line(struct pc_buffer *line, const char *name,
                        const struct pcollect_metric *metric)
{
    const char *const details[][3] = {{" ", metric->reason ?: metric->description, ""},
                                      {" [", metric->reason ? NULL : metric->unit, "]"},
                                      {" sets: ", metric->reason ? NULL : metric->sets, ""}};
    pc_buffer_text(line, "  ");
    pc_append_cell(line, name, NAME_WIDTH);
    pc_append_details(line, details, PC_COUNT(details));
    pc_buffer_char(line, '\n');
}

/* For completion: the metric's name and those of its sets, each on a line. */
static void append_names(struct pc_buffer *text, const struct pcollect_metric *metric)
{
    size_t start = text->length, kept = start;
    pc_escape_terminal(text, metric->name);
    pc_buffer_char(text, ' ');
    pc_escape_terminal(text, metric->sets);
    pc_buffer_char(text, ' ');
    for (size_t i = start; i < text->length; i++) {
        if (text->data[i] != ' ')
            text->data[kept++] = text->data[i];
        else if (kept > start && text->data[kept - 1] != '\n')
            text->data[kept++] = '\n';
    }
    text->length = kept;
}

static int add_metric(void *context, const char *plugin, const struct pcollect_metric *metric)
{
    struct page *page = context;
    page->name.length = 0;
    pc_buffer_printf(&page->name, "%s%s%s", metric->name, metric->pmu ? "@" : "",
                     metric->pmu ?: "");
    const char *name = pc_buffer_string(&page->name);
    if (name && page->json)
        append_json(&page->computable, name, plugin, metric);
    else if (name && !page->names_only)
        append_line(metric->reason ? &page->others : &page->computable, name, metric);
    else if (name && !metric->reason)
        append_names(&page->computable, metric);
    return !name;
}

static void add_part(struct pc_buffer *text, const char *heading, const struct pc_buffer *part)
{
    text->failed |= part->failed;
    if (!part->length)
        return;
    pc_buffer_text(text, heading);
    pc_buffer_append(text, part->data, part->length);
}

int pc_list_metrics_command(const struct pc_arguments *arguments, struct pcollect_engine *engine,
                            struct pcollect_error *error)
{
    const char *pattern = arguments->operands[1];
    struct page page = {.json = pc_argument(arguments, "json"),
                        .names_only = pc_argument(arguments, "names")};
    struct pc_buffer text = {0};
    int result =
        engine ? pcollect_engine_list_metrics(engine, pattern, add_metric, &page, error) : -1;
    pc_buffer_text(&text, page.json ? "[\n" : "");
    add_part(&text, page.json || page.names_only ? "" : "metrics:\n", &page.computable);
    add_part(&text, page.computable.length ? "\nnot on this machine:\n" : "not on this machine:\n",
             &page.others);
    pc_buffer_text(&text, page.json ? "\n]\n" : "");
    text.failed |= page.name.failed;
    if (result >= 0 && pattern && !text.length && !page.names_only)
        pc_say("no metric matches '%s'", pattern);
    if (result >= 0)
        result = pc_print_buffer(&text, error);
    pc_buffer_free(&text);
    pc_buffer_free(&page.computable);
    pc_buffer_free(&page.others);
    pc_buffer_free(&page.name);
    return result < 0 ? pc_report(error) : 0;
}
