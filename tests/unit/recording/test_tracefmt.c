#include "lib/recording/tracefmt.h"
#include "tests/unit/recording/testing.h"

static const char text[] =
    "name: every_kind\nID: 77\nformat:\n"
    "\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
    "\tfield:char comm[4];\toffset:4;\tsize:4;\tsigned:0;\n"
    "\tfield:short pair[2];\toffset:8;\tsize:4;\tsigned:1;\n"
    "\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;\n"
    "\tfield:__rel_loc u16[] list;\toffset:16;\tsize:4;\tsigned:0;\n"
    "\tfield:__u8 addr[sizeof(struct in_addr)];\toffset:20;\tsize:4;\tsigned:0;\n"
    "\tfield:const char *where;\toffset:24;\tsize:8;\tsigned:0;\n"
    "\tfield:char rest[];\toffset:32;\tsize:0;\tsigned:0;\n"
    "\nprint fmt: \"field:not one;\"\n";

static const struct {
    int32_t pid;
    char comm[4];
    int16_t pair[2];
    uint32_t path, list;
    uint8_t addr[4];
    uint64_t where;
    char rest[4];
    uint16_t numbers[2];
} raw = {-2,           {'f', 'u', 'l', 'l'}, {-1, 5}, 4 << 16 | 32,
         4 << 16 | 16, {10, 0, 0, 1},        9,       "abc",
         {7, 65535}};

static struct pc_trace_value value_of(const struct pc_trace_format *format, const char *name,
                                      enum pc_field_kind kind, size_t size)
{
    const struct pc_trace_field *field = pc_trace_format_find(format, name);
    struct pc_trace_value value;
    assert_non_null(field);
    assert_int_equal(field->kind, kind);
    assert_true(pc_trace_field_value(field, &raw, sizeof raw, &value));
    assert_int_equal(value.size, size);
    return value;
}

static int64_t element(const struct pc_trace_format *format, const char *name, size_t index)
{
    const struct pc_trace_field *field = pc_trace_format_find(format, name);
    struct pc_trace_value value = value_of(format, name, field->kind, 4);
    return (int64_t)pc_trace_number(field, value.data + index * field->element_size);
}

static void decodes_every_kind_of_field(void **state)
{
    struct pc_arena arena = {0};
    struct pc_trace_format format;
    (void)state;
    assert_int_equal(pc_trace_format_parse(&arena, text, &format), 0);
    assert_string_equal(format.name, "every_kind");
    assert_int_equal(format.id, 77);
    assert_int_equal(format.field_count, 8);
    assert_true(format.fields[0].common && !format.fields[1].common);
    assert_true(element(&format, "common_pid", 0) == -2);
    assert_true(element(&format, "pair", 0) == -1 && element(&format, "pair", 1) == 5);
    assert_true(element(&format, "list", 0) == 7 && element(&format, "list", 1) == 65535);
    assert_true(element(&format, "addr", 0) == 10 && element(&format, "addr", 3) == 1);
    assert_memory_equal(value_of(&format, "comm", PC_FIELD_TEXT, 4).data, "full", 4);
    assert_memory_equal(value_of(&format, "path", PC_FIELD_TEXT, 3).data, "abc", 3);
    assert_memory_equal(value_of(&format, "rest", PC_FIELD_TEXT, 3).data, "abc", 3);
    value_of(&format, "where", PC_FIELD_NUMBER, 8);
    assert_true(pc_trace_format_find(&format, "where")->address);
    pc_arena_free(&arena);
}

static void reads_nothing_outside_the_sample(void **state)
{
    struct pc_arena arena = {0};
    struct pc_trace_format format;
    struct pc_trace_value value;
    (void)state;
    assert_int_equal(pc_trace_format_parse(&arena, text, &format), 0);
    assert_false(pc_trace_field_value(pc_trace_format_find(&format, "where"), &raw, 31, &value));
    assert_false(pc_trace_field_value(pc_trace_format_find(&format, "path"), &raw, 35, &value));
    assert_false(pc_trace_field_value(pc_trace_format_find(&format, "list"), &raw, 39, &value));
    assert_int_equal(pc_trace_format_parse(&arena, "name: x\nfield:int a;\toffset:x;", &format),
                     -EBADMSG);
    assert_int_equal(pc_trace_format_parse(&arena, "", &format), -EBADMSG);
    pc_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(decodes_every_kind_of_field),
                                       cmocka_unit_test(reads_nothing_outside_the_sample)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
