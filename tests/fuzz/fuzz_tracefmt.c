/* The input is a tracepoint's format file, and also the raw data that it is then applied to. */
#include "lib/recording/tracefmt.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>

static void read_field(const struct pc_trace_field *field, const uint8_t *data, size_t size)
{
    struct pc_trace_value value;
    if (!pc_trace_field_value(field, data, size, &value))
        return;
    REQUIRE(value.data >= data && value.size <= size - (size_t)(value.data - data));
    if (field->kind == PC_FIELD_NUMBER)
        REQUIRE(value.size >= field->element_size);
    for (size_t at = 0; at + field->element_size <= value.size; at += field->element_size)
        pc_trace_number(field, value.data + at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pc_arena arena = {0};
    struct pc_trace_format format;
    char *text = fuzz_text(data, size);
    if (pc_trace_format_parse(&arena, text, &format) == 0)
        for (size_t i = 0; i < format.field_count; i++) {
            REQUIRE(pc_trace_format_find(&format, format.fields[i].name));
            read_field(&format.fields[i], data, size);
        }
    pc_arena_free(&arena);
    free(text);
    return 0;
}
