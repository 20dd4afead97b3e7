/* JSON Lines, also once a tool has indented the objects or made an array of them. */
#include "cli/view/diff/count_rows.h"
#include "lib/base/error.h"
#include "lib/base/format.h"

#include <cJSON.h>
#include <math.h>
#include <stdio.h>

struct json_reader {
    struct pc_row_reader *reader;
    struct pc_count_row row;
    const char *start, *end; /* of the row at hand */
    struct pc_arena numbers; /* of one row, as text */
};

static const char *text_of(struct json_reader *json, const cJSON *item)
{
    char text[PC_NUMBER_SIZE];
    if (!cJSON_IsNumber(item))
        return cJSON_GetStringValue((cJSON *)item);
    size_t length = (size_t)(pc_format_double(text, item->valuedouble) - text);
    return pc_must(pc_arena_strndup(&json->numbers, text, length));
}

/* cJSON keeps 53 bits of a number, and a key such as an address needs 64. So the digits of a large
 * one are taken from the row's text. */
static const char *text_of_key(struct json_reader *json, const cJSON *key)
{
    if (!cJSON_IsNumber(key) || fabs(key->valuedouble) < 0x1p53)
        return text_of(json, key) ?: "";
    const char *quoted = pc_must(pc_arena_printf(&json->numbers, "\"%s\"", key->string));
    const char *by = memmem(json->start, (size_t)(json->end - json->start), "\"by\"", 4);
    const char *at = by ? memmem(by, (size_t)(json->end - by), quoted, strlen(quoted)) : NULL;
    if (!at)
        return text_of(json, key);
    at += strlen(quoted);
    at += strspn(at, ": \t\r\n");
    return pc_must(pc_arena_strndup(&json->numbers, at, strspn(at, "0123456789+-.eE")));
}

static int take_field(struct json_reader *json, const char *name, const cJSON *item)
{
    enum pc_field field = pc_field_named(name);
    if (field == PC_FIELDS || cJSON_IsNull(item))
        return 0;
    if (field >= PC_NUMBER_FIELDS)
        json->row.texts[field] = text_of(json, item);
    else if (cJSON_IsNumber(item) && isfinite(item->valuedouble))
        json->row.numbers[field] = item->valuedouble;
    else
        return pc_fail(json->reader->error, -EINVAL, "its '%s' is not a number", name);
    return 0;
}

static int take_member(struct json_reader *json, const cJSON *member)
{
    bool is_by = strcmp(member->string, "by") == 0;
    int result = 0;
    if (!cJSON_IsObject(member))
        return take_field(json, member->string, member);
    for (const cJSON *inner = member->child; inner && result == 0; inner = inner->next) {
        char name[32];
        snprintf(name, sizeof(name), "%s.%s", member->string, inner->string);
        if (is_by)
            PC_APPEND(&json->row.by,
                      (struct pcollect_label){inner->string, text_of_key(json, inner)});
        else
            result = take_field(json, name, inner);
    }
    return result;
}

static int take_object(struct json_reader *json, const cJSON *object)
{
    struct pc_row_reader *reader = json->reader;
    int result = 0;
    if (!cJSON_IsObject(object))
        return pc_fail(reader->error, -EINVAL, "a row must be a JSON object");
    pc_count_row_clear(&json->row);
    pc_arena_free(&json->numbers);
    for (const cJSON *member = object->child; member && result == 0; member = member->next)
        result = take_member(json, member);
    return result ?: reader->visit(reader->context, &json->row, reader->error);
}

static size_t line_at(const char *text, const char *place)
{
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

/* Rows are parsed one by one, so the brackets and commas of an array are passed over like spaces.
 */
int pc_read_json_rows(struct pc_row_reader *reader, const char *text)
{
    struct json_reader json = {.reader = reader, .row.tells_totals = true};
    const char *end = text + strlen(text), *next;
    int result = 0;
    for (const char *at = text; result == 0 && *(at += strspn(at, "[], \t\r\n")); at = next) {
        cJSON *object = cJSON_ParseWithLengthOpts(at, (size_t)(end - at), &next, false);
        json.start = at;
        json.end = next;
        result = object ? take_object(&json, object)
                        : pc_fail(reader->error, -EINVAL, "the row is not JSON, or is cut off");
        cJSON_Delete(object);
        if (result < 0)
            pc_fail_at(reader->error, result, "%s:%zu", reader->path, line_at(text, at));
    }
    pc_arena_free(&json.numbers);
    free(json.row.by.items);
    return result;
}
