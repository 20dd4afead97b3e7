#include "lib/recording/tracefmt.h"

#include "lib/base/number.h"
#include "lib/base/vector.h"

#include <errno.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t\r", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* Takes "KEY:VALUE;" off the front of *rest, and gives the value or NULL. */
static char *take_property(char **rest, const char *key)
{
    char *property = *rest ? trim(strsep(rest, ";")) : NULL;
    return property && starts_with(property, key) ? trim(property + strlen(key)) : NULL;
}

static bool take_number(char **rest, const char *key, uint32_t *number)
{
    const char *text = take_property(rest, key);
    uint64_t value;
    if (!text || pc_parse_u64(text, &value) < 0 || value > UINT16_MAX)
        return false;
    *number = (uint32_t)value;
    return true;
}

static bool is_word_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* A format gives no size for the elements of an array without a length. */
static uint32_t size_of_type(const char *type)
{
    static const struct {
        const char *part;
        uint32_t size;
    } sizes[] = {{"*", sizeof(long)},    {"64", 8}, {"long long", 8},
                 {"long", sizeof(long)}, {"32", 4}, {"16", 2},
                 {"short", 2},           {"8", 1},  {"int", 4}};
    for (size_t i = 0; i < PC_COUNT(sizes) && !strstr(type, "struct "); i++)
        if (strstr(type, sizes[i].part))
            return sizes[i].size;
    return 1;
}

static bool is_text(const char *type)
{
    type += starts_with(type, "const ") ? strlen("const ") : 0;
    return strcmp(type, "char") == 0 || strcmp(type, "char[]") == 0;
}

/* `length` is what stood between an array's brackets, or NULL. */
static void classify(struct pc_trace_field *field, const char *length)
{
    const char *type = field->type;
    uint64_t count;
    if (starts_with(type, "__data_loc ") || starts_with(type, "__rel_loc ")) {
        field->place = type[2] == 'd' ? PC_FIELD_DATA_LOC : PC_FIELD_REL_LOC;
        type = strchr(type, ' ') + 1;
    } else if (field->size == 0) {
        field->place = PC_FIELD_REST;
    }
    field->common = starts_with(field->name, "common_");
    field->address = strchr(type, '*') || strcmp(field->name, "ip") == 0 ||
                     strcmp(field->name, "parent_ip") == 0 || strcmp(field->name, "call_site") == 0;
    field->kind = PC_FIELD_ARRAY;
    field->element_size = 1;
    if (field->place == PC_FIELD_FIXED && !length) {
        if (is_word_size(field->size)) {
            field->kind = PC_FIELD_NUMBER;
            field->element_size = field->size;
        }
    } else if (is_text(type)) {
        field->kind = PC_FIELD_TEXT;
    } else if (field->place != PC_FIELD_FIXED || pc_parse_u64(length, &count) < 0 || !count) {
        field->element_size = size_of_type(type);
    } else if (field->size % count == 0 && is_word_size(field->size / count)) {
        field->element_size = (uint32_t)(field->size / count);
    }
}

/* "field:char comm[16]; offset:8; size:16; signed:0;", which is cut up in place. */
static int parse_field(struct pc_arena *arena, char *line, struct pc_trace_field *field)
{
    char *declaration = take_property(&line, "field:");
    uint32_t is_signed = 0;
    if (!declaration || !*declaration || !take_number(&line, "offset:", &field->offset) ||
        !take_number(&line, "size:", &field->size))
        return -EBADMSG;
    take_number(&line, "signed:", &is_signed);
    field->is_signed = is_signed;

    char *last = declaration + strlen(declaration) - 1;
    char *length = *last == ']' ? strchr(declaration, '[') : NULL;
    if (length) {
        *last = '\0';
        *length++ = '\0';
    }
    declaration = trim(declaration);
    char *name = declaration + strlen(declaration);
    while (name > declaration && !strchr(" *]", name[-1]))
        name--;
    if (!*name)
        return -EBADMSG;
    field->name = name;
    char *type = pc_arena_strndup(arena, declaration, (size_t)(name - declaration));
    if (!type)
        return -ENOMEM;
    field->type = trim(type);
    classify(field, length);
    return 0;
}

int pc_trace_format_parse(struct pc_arena *arena, const char *text, struct pc_trace_format *format)
{
    const char *end = strstr(text, "\nprint fmt:");
    char *rest = pc_arena_strndup(arena, text, end ? (size_t)(end - text) : strlen(text));
    size_t most = 1;
    for (const char *at = rest; at && (at = strstr(at, "field:")); at++)
        most++;
    struct pc_trace_field *fields = PC_NEW(arena, struct pc_trace_field, most);
    if (!rest || !fields)
        return -ENOMEM;
    *format = (struct pc_trace_format){.fields = fields};
    while (rest) {
        char *line = trim(strsep(&rest, "\n"));
        int result = 0;
        if (starts_with(line, "name:"))
            format->name = trim(line + strlen("name:"));
        else if (starts_with(line, "ID:"))
            result = pc_parse_u64(trim(line + strlen("ID:")), &format->id) < 0 ? -EBADMSG : 0;
        else if (starts_with(line, "field:"))
            result = parse_field(arena, line, &fields[format->field_count++]);
        if (result < 0)
            return result;
    }
    return format->name ? 0 : -EBADMSG;
}

const struct pc_trace_field *pc_trace_format_find(const struct pc_trace_format *format,
                                                  const char *name)
{
    for (size_t i = 0; i < format->field_count; i++)
        if (strcmp(format->fields[i].name, name) == 0)
            return &format->fields[i];
    return NULL;
}

void pc_trace_narrow_argument(struct pc_trace_field *field)
{
    static const struct {
        char type[13];
        unsigned char size; /* 0: all of it */
        bool is_signed;
    } types[] = {
        {"int", 4, true},       {"pid_t", 4, true},         {"clockid_t", 4, true},
        {"timer_t", 4, true},   {"key_t", 4, true},         {"key_serial_t", 4, true},
        {"mqd_t", 4, true},     {"rwf_t", 4, true},         {"__s32", 4, true},
        {"unsigned", 4, false}, {"unsigned int", 4, false}, {"uid_t", 4, false},
        {"gid_t", 4, false},    {"qid_t", 4, false},        {"u32", 4, false},
        {"__u32", 4, false},    {"uint32_t", 4, false},     {"umode_t", 2, false},
        {"long", 0, true},      {"off_t", 0, true},         {"loff_t", 0, true},
        {"ssize_t", 0, true},
    };
    const char *type = field->type + (starts_with(field->type, "const ") ? strlen("const ") : 0);
    for (size_t i = 0; i < PC_COUNT(types); i++) {
        if (strcmp(type, types[i].type) != 0 || types[i].size > field->size)
            continue;
        uint32_t size = types[i].size ?: field->size;
        if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
            field->offset += field->size - size;
        field->size = field->element_size = size;
        field->is_signed = types[i].is_signed;
    }
}

bool pc_trace_is_system_call(const struct pc_trace_format *format)
{
    return starts_with(format->name, "sys_enter") || starts_with(format->name, "sys_exit");
}

int pc_trace_format_parse_for_showing(struct pc_arena *arena, const char *text,
                                      struct pc_trace_format *format)
{
    int result = pc_trace_format_parse(arena, text, format);
    for (size_t i = 0; result == 0 && pc_trace_is_system_call(format) && i < format->field_count;
         i++)
        if (format->fields[i].kind == PC_FIELD_NUMBER)
            pc_trace_narrow_argument((struct pc_trace_field *)&format->fields[i]);
    return result;
}

bool pc_trace_field_value(const struct pc_trace_field *field, const void *raw, size_t raw_size,
                          struct pc_trace_value *value)
{
    size_t offset = field->offset, size = field->size;
    uint32_t location;
    if (offset + size > raw_size)
        return false;
    if (field->place == PC_FIELD_REST) {
        size = raw_size - offset;
    } else if (field->place != PC_FIELD_FIXED) {
        if (size != sizeof location)
            return false;
        memcpy(&location, (const char *)raw + offset, sizeof location);
        offset = (location & 0xffff) + (field->place == PC_FIELD_REL_LOC ? offset + size : 0);
        size = location >> 16;
        if (offset + size > raw_size)
            return false;
    }
    value->data = (const unsigned char *)raw + offset;
    value->size = field->kind == PC_FIELD_TEXT ? strnlen((const char *)value->data, size)
                                               : size & ~(size_t)(field->element_size - 1);
    return true;
}

uint64_t pc_trace_number(const struct pc_trace_field *field, const unsigned char *data)
{
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    switch (field->element_size) {
    case 1:
        return field->is_signed ? (uint64_t)(int8_t)*data : *data;
    case 2:
        memcpy(&two, data, sizeof two);
        return field->is_signed ? (uint64_t)(int16_t)two : two;
    case 4:
        memcpy(&four, data, sizeof four);
        return field->is_signed ? (uint64_t)(int32_t)four : four;
    default:
        memcpy(&eight, data, sizeof eight);
        return eight;
    }
}
