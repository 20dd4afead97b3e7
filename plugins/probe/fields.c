#include "plugins/probe/fields.h"

#include "plugins/shared/tracepoint_fields.h"

#include <stdlib.h>

const char *pc_field_name(size_t field)
{
    static const char names[PC_PROBE_FIELDS][8] = {"arg0",  "arg1",  "arg2",   "arg3", "arg4",
                                                   "arg5",  "arg6",  "arg7",   "arg8", "arg9",
                                                   "arg10", "arg11", "retval", "frame"};
    return names[field];
}

size_t pc_field_named(const char *name)
{
    size_t field = 0;
    while (field < PC_PROBE_FIELDS && strcmp(pc_field_name(field), name) != 0)
        field++;
    return field;
}

static int fail_absent(const struct pcollect_host *host, const struct pc_probe_sites *sites,
                       size_t field)
{
    return host->fail(host, -EINVAL, "this probe has no field '%s': %s", pc_field_name(field),
                      sites->why_no_fields ?: "an entry has arg0 to arg5, and a return has retval");
}

int pc_fields_retype(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                     struct pc_probe_sites *sites)
{
    for (size_t i = 0; i < PC_PROBE_FIELDS; i++) {
        if (spec->types[i] && !sites->types[i])
            return fail_absent(host, sites, i);
        sites->types[i] = spec->types[i] ?: sites->types[i];
    }
    return 0;
}

static void add_field(struct pc_buffer *format, const char *type, const char *name, size_t *offset,
                      size_t size, bool is_signed)
{
    pc_buffer_printf(format, "\tfield:%s %s;\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", type, name,
                     *offset, size, is_signed);
    *offset += size;
}

void pc_fields_format(const struct pc_probe_spec *spec, const struct pc_probe_sites *sites,
                      struct pc_buffer *format)
{
    size_t offset = 0;
    pc_buffer_text(format, "name: probe\nID: 0\nformat:\n");
    add_field(format, "unsigned short", "common_type", &offset, 2, false);
    add_field(format, "unsigned char", "common_flags", &offset, 1, false);
    add_field(format, "unsigned char", "common_preempt_count", &offset, 1, false);
    add_field(format, "int", "common_pid", &offset, 4, true);
    pc_buffer_char(format, '\n');
    add_field(format, "unsigned long", sites->hooks_return ? "__probe_func" : "__probe_ip", &offset,
              sizeof(long), false);
    if (spec->on_return)
        add_field(format, "unsigned long", sites->hooks_return ? "__probe_ret_ip" : "caller",
                  &offset, sizeof(long), false);
    for (size_t i = 0; i < PC_PROBE_FIELDS; i++) {
        const char *type = sites->types[i];
        if (type && strcmp(type, "string") == 0)
            add_field(format, "__data_loc char[]", pc_field_name(i), &offset, 4, true);
        else if (type)
            add_field(format, type, pc_field_name(i), &offset, strtoul(type + 1, NULL, 10) / 8,
                      *type == 's');
    }
    pc_buffer_text(format, "\nprint fmt: \"\"\n");
}

/* An int of -1 fills only half of its register, and so reads as 4294967295. Unless the user has
 * given the field's type, a test against a negative number or 0 takes the last 4,095 values of that
 * half, the range of error numbers, to be negative as well. */
static void append_comparison(const struct pc_filter *filter,
                              const struct pc_comparison *comparison, bool may_be_int,
                              struct pc_buffer *text)
{
    const char *field = comparison->field, *relation = comparison->relation;
    char *end;
    long long value = strtoll(comparison->value, &end, 0);
    if (!may_be_int || *end || comparison->quote || value > 0 || value < INT32_MIN ||
        !strchr(value ? "<>=!" : "<>", *relation)) {
        pc_buffer_append(text, filter->text + comparison->start,
                         comparison->end - comparison->start);
        return;
    }
    pc_buffer_printf(text,
                     "(((%1$s < 0xfffff001 || %1$s > 0xffffffff) && %1$s %2$s %3$lld) || "
                     "(%1$s >= 0xfffff001 && %1$s <= 0xffffffff && %1$s %2$s %4$lld))",
                     field, relation, value, value + (1LL << 32));
}

static int reword(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                  const struct pc_probe_sites *sites, const struct pc_filter *filter,
                  struct pc_buffer *text)
{
    size_t copied = 0;
    for (size_t i = 0; i < filter->count; i++) {
        const struct pc_comparison *comparison = &filter->steps[i].comparison;
        size_t field = filter->steps[i].kind == PC_FILTER_COMPARE
                           ? pc_field_named(comparison->field)
                           : PC_PROBE_FIELDS;
        if (field > PC_RETVAL)
            continue;
        if (!sites->types[field])
            return fail_absent(host, sites, field);
        pc_buffer_append(text, filter->text + copied, comparison->start - copied);
        append_comparison(filter, comparison,
                          spec->kind != PC_USDT && !spec->types[field] &&
                              strcmp(sites->types[field], "s64") == 0,
                          text);
        copied = comparison->end;
    }
    pc_buffer_text(text, filter->text + copied);
    return pc_buffer_string(text) ? 0 : -ENOMEM;
}

int pc_fields_filter(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                     const struct pc_probe_sites *sites, const char *format, const char *filter,
                     struct pc_buffer *text)
{
    struct pc_arena arena = {0};
    struct pc_buffer reworded = {0};
    struct pc_trace_format fields;
    struct pc_filter steps;
    int result = pc_trace_format_parse(&arena, format, &fields)
                     ?: pc_filter_parse(host, &arena, filter, &steps)
                     ?: reword(host, spec, sites, &steps, &reworded);
    if (result == 0)
        result = pc_filter_parse(host, &arena, reworded.data, &steps)
                     ?: pc_tracepoint_filter(host, "the probe", &fields, &steps, text);
    pc_buffer_free(&reworded);
    pc_arena_free(&arena);
    return result == 0 && !pc_buffer_string(text) ? -ENOMEM : result;
}
