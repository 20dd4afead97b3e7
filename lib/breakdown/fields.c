#include "lib/breakdown/fields.h"

#include "lib/base/buffer.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"
#include "lib/base/vector.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_FIELD_NAME = 256, IPV4_SIZE = 4, IPV6_SIZE = 16 };

static const struct {
    char name[11];
    unsigned char source;
} universal_fields[] = {
    {"thread", PC_OPERAND_THREAD}, {"process", PC_OPERAND_PROCESS},   {"comm", PC_OPERAND_COMM},
    {"cpu", PC_OPERAND_CPU},       {"common_pid", PC_OPERAND_THREAD},
};

static const struct pc_trace_field *syscall_number(const struct pc_trace_format *format)
{
    bool raw = strcmp(format->name, "sys_enter") == 0 || strcmp(format->name, "sys_exit") == 0;
    return pc_trace_format_find(format, raw ? "id" : "__syscall_nr");
}

static const struct pc_trace_field *device_number(const struct pc_trace_format *format)
{
    const struct pc_trace_field *field = pc_trace_format_find(format, "dev");
    return field && strcmp(field->type, "dev_t") == 0 ? field : NULL;
}

static enum pc_key_style style_of(const struct pc_trace_field *field)
{
    if (field->kind != PC_FIELD_ARRAY)
        return field->kind == PC_FIELD_NUMBER && field->address ? PC_STYLE_HEX : PC_STYLE_PLAIN;
    bool of_ip_size = field->place == PC_FIELD_FIXED && field->element_size == 1 &&
                      (field->size == IPV4_SIZE || field->size == IPV6_SIZE);
    return of_ip_size && strstr(field->name, "addr") ? PC_STYLE_IP : PC_STYLE_HEX;
}

static int take_field(const struct pc_trace_format *format, const char *event,
                      const struct pc_trace_field *field, struct pc_found_field *found,
                      struct pcollect_error *error)
{
    bool of_syscall = pc_trace_format_find(format, "__syscall_nr");
    if (of_syscall && strcmp(field->type, "const char *") == 0) {
        char copy[LONGEST_FIELD_NAME];
        const char *name = field->name;
        snprintf(copy, sizeof(copy), "__%s_val", name);
        if (!(field = pc_trace_format_find(format, copy)))
            return pc_fail(
                error, -EINVAL,
                "'%s' of %s only points to a text, which this kernel does not put in the "
                "tracepoint; a probe can fetch it, as in kprobe:do_sys_openat2/arg1=string/",
                name, event);
    }
    *found = (struct pc_found_field){{PC_OPERAND_FIELD, .field = *field}, style_of(field)};
    if (of_syscall && field->kind == PC_FIELD_NUMBER)
        pc_trace_narrow_argument(&found->operand.field);
    return 0;
}

/* `index` is what follows the "[". */
static int take_element(const char *event, const struct pc_trace_field *array, const char *index,
                        struct pc_found_field *found, struct pcollect_error *error)
{
    char *end;
    unsigned long place = strtoul(index, &end, 10), count = array->size / array->element_size;
    if (array->kind == PC_FIELD_NUMBER || array->place != PC_FIELD_FIXED)
        return pc_fail(error, -EINVAL, "'%s' of %s is not an array of a fixed length", array->name,
                       event);
    if (end == index || strcmp(end, "]") != 0 || place >= count)
        return pc_fail(error, -EINVAL, "'%s' of %s has the elements %s[0] to %s[%lu]", array->name,
                       event, array->name, array->name, count - 1);
    struct pc_trace_field element = *array;
    element.kind = PC_FIELD_NUMBER;
    element.size = array->element_size;
    element.offset += (uint32_t)place * element.size;
    *found = (struct pc_found_field){{PC_OPERAND_FIELD, .field = element}, style_of(&element)};
    return 0;
}

static bool take_universal(const struct pc_trace_format *format, const char *name,
                           struct pc_found_field *found)
{
    const struct pc_trace_field *field;
    if (strcmp(name, "syscall") == 0 && (field = syscall_number(format))) {
        *found = (struct pc_found_field){{PC_OPERAND_SYSCALL, .field = *field}, PC_STYLE_SYSCALL};
        return true;
    }
    if (strcmp(name, "device") == 0 && (field = device_number(format))) {
        *found = (struct pc_found_field){{PC_OPERAND_FIELD, .field = *field}, PC_STYLE_DEVICE};
        return true;
    }
    for (size_t i = 0; i < PC_COUNT(universal_fields); i++) {
        if (strcmp(name, universal_fields[i].name) != 0)
            continue;
        *found = (struct pc_found_field){.operand.source = universal_fields[i].source};
        found->operand.field.kind =
            found->operand.source == PC_OPERAND_COMM ? PC_FIELD_TEXT : PC_FIELD_NUMBER;
        found->operand.field.is_signed = found->operand.source != PC_OPERAND_COMM;
        return true;
    }
    return false;
}

static void offer(struct pc_buffer *names, struct pc_suggestion *suggestion, const char *name)
{
    pc_suggest(suggestion, name);
    pc_buffer_printf(names, "%s%s", names->length ? ", " : "", name);
}

static int fail_unknown(const struct pc_trace_format *format, const char *event, const char *name,
                        struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = name};
    struct pc_buffer names = {0};
    for (size_t i = 0; i < format->field_count; i++)
        if (!format->fields[i].common && strncmp(format->fields[i].name, "__", 2) != 0)
            offer(&names, &suggestion, format->fields[i].name);
    if (syscall_number(format))
        offer(&names, &suggestion, "syscall");
    if (device_number(format))
        offer(&names, &suggestion, "device");
    for (size_t i = 0; i < PC_COUNT(universal_fields); i++)
        if (!pc_trace_format_find(format, universal_fields[i].name))
            offer(&names, &suggestion, universal_fields[i].name);
    pc_fail(error, -ENOENT, "%s has no field '%.200s' (it has %.1000s)%s", event, name,
            pc_buffer_string(&names) ?: "others", pc_suggestion_hint(&suggestion));
    pc_buffer_free(&names);
    return -ENOENT;
}

int pc_find_field(const struct pc_trace_format *format, const char *event, const char *name,
                  struct pc_found_field *found, struct pcollect_error *error)
{
    char bare[LONGEST_FIELD_NAME];
    size_t length = strcspn(name, "[");
    snprintf(bare, sizeof(bare), "%.*s", (int)length, name);
    const struct pc_trace_field *field = pc_trace_format_find(format, bare);
    if (field && name[length])
        return take_element(event, field, name + length + 1, found, error);
    /* As a universal field, common_pid is numbered as pcollect's pid namespace has it. */
    if ((!field || field->common) && take_universal(format, name, found))
        return 0;
    return field ? take_field(format, event, field, found, error)
                 : fail_unknown(format, event, bare, error);
}
