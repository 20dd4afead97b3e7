#include "plugins/outputs/otlp/resource.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/escape.h"
#include "lib/base/vector.h"
#include "lib/containers/labels.h"

enum { DEFAULT_COUNT = 4, MOST_LISTED = PC_OTLP_MOST_ATTRIBUTES - DEFAULT_COUNT };

/* Without the white space and quotes around it. */
static const char *copy_bare(struct pc_arena *arena, const char *text, const char *end)
{
    while (text < end && pc_is_space(*text))
        text++;
    size_t length = pc_trimmed_length(text, (size_t)(end - text));
    bool quoted = length >= 2 && pc_is_quote(text[0]) && text[length - 1] == text[0];
    return quoted ? pc_arena_strndup(arena, text + 1, length - 2)
                  : pc_arena_strndup(arena, text, length);
}

/* Where the value that starts here ends: at a comma or a new line outside its quotes. */
static const char *end_of_value(const char *value)
{
    value += strspn(value, " \t");
    const char *closing = pc_is_quote(*value) ? strchr(value + 1, *value) : NULL;
    value = closing ?: value;
    return value + strcspn(value, ",\n");
}

int pc_otlp_resource_parse(struct pc_otlp_resource *resource, const char *list,
                           struct pcollect_error *error)
{
    while (list && *(list += strspn(list, ", \t\r\n"))) {
        const char *equals = list + strcspn(list, "=,\n");
        const char *end = *equals == '=' ? end_of_value(equals + 1) : equals;
        const char *name = copy_bare(&resource->arena, list, equals);
        const char *value = end > equals ? copy_bare(&resource->arena, equals + 1, end) : "";
        if (!name || !value)
            return pc_no_memory(error);
        if (!name[0] || name[pc_word_length(name, ".-/")] || !value[0])
            return pc_fail(error, -EINVAL,
                           "resource has '%.*s' where it needs NAME=VALUE, such as "
                           "k8s.node.name=a1; put a value that has a comma in quotes",
                           (int)(end - list), list);
        if (!pc_is_harmless(value))
            return pc_fail(error, -EINVAL, "the value of %s in resource is not UTF-8 text", name);
        if (pc_label_among(resource->attributes, resource->count, name))
            return pc_fail(error, -EINVAL, "resource has %s twice", name);
        if (resource->count == MOST_LISTED)
            return pc_fail(error, -EINVAL, "resource can have at most %d attributes", MOST_LISTED);
        resource->attributes[resource->count++] = (struct pcollect_label){name, value};
        list = end;
    }
    return 0;
}

/* A receiver that gives series Prometheus's form makes these two from the service's attributes. */
bool pc_otlp_resource_takes(const char *label)
{
    return strcmp(label, "job") == 0 || strcmp(label, "instance") == 0;
}

void pc_otlp_resource_complete(struct pc_otlp_resource *resource, const struct pcollect_run *run,
                               const char *host_name, const char *version)
{
    const char *job = pc_label_among(run->labels, run->label_count, "job");
    const char *instance = pc_label_among(run->labels, run->label_count, "instance");
    const struct pcollect_label defaults[DEFAULT_COUNT] = {
        {"service.name", job && *job ? job : "pcollect"},
        {"service.instance.id", instance && *instance ? instance : host_name},
        {"service.version", version},
        {"host.name", host_name}};
    for (size_t i = 0; i < PC_COUNT(defaults); i++)
        if (!pc_label_among(resource->attributes, resource->count, defaults[i].name))
            resource->attributes[resource->count++] = defaults[i];
}
