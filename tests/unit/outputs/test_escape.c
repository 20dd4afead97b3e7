#include "lib/base/escape.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

#define BAD "\xef\xbf\xbd"

static void check(void (*escape)(struct pc_buffer *, const char *), const char *text,
                  const char *expected)
{
    struct pc_buffer buffer = {0};
    escape(&buffer, text);
    assert_string_equal(pc_buffer_string(&buffer), expected);
    pc_buffer_free(&buffer);
}

static void json_is_valid_whatever_the_bytes(void **state)
{
    (void)state;
    check(pc_escape_json, "", "\"\"");
    check(pc_escape_json, "a\"\\\n\t\x7f", "\"a\\\"\\\\\\n\\u0009\\u007f\"");
    check(pc_escape_json, "é日😀\xc2\x9b", "\"é日😀\\u009b\"");
    check(pc_escape_json, "cut \xe6\x97", "\"cut " BAD BAD "\"");
    check(pc_escape_utf8, "\xc0\xaf", BAD BAD);                 /* overlong */
    check(pc_escape_utf8, "\xed\xa0\x80", BAD BAD BAD);         /* a surrogate */
    check(pc_escape_utf8, "\xf4\x90\x80\x80", BAD BAD BAD BAD); /* past U+10FFFF */
}

static void csv_fields_stay_text(void **state)
{
    (void)state;
    check(pc_escape_csv, "cycles:u", "cycles:u");
    check(pc_escape_csv, "cpu/a=1,b/", "\"cpu/a=1,b/\"");
    check(pc_escape_csv, "say \"a\"\n", "\"say \"\"a\"\"\n\"");
    check(pc_escape_csv, "=1+1", "'=1+1");
    check(pc_escape_csv, " @a", "' @a");
    check(pc_escape_csv, "-a,b", "\"'-a,b\"");
    check(pc_escape_csv, "a;=b\n @c\t\"+d;e", "\"a;'=b\n' @c\t'\"\"+d;e\"");
    check(pc_escape_csv, "\033[2J\xff", "\\x1b[2J\\xff");
}

static void terminals_get_no_controls(void **state)
{
    (void)state;
    check(pc_escape_terminal, "é\033]0;\a\n\x9b\xc2\x9b", "é\\x1b]0;\\x07\\x0a\\x9b\\xc2\\x9b");
    check(pc_escape_terminal, (char[]){'\xe2', '\x80', '\xae', 0}, "\\xe2\\x80\\xae");
    check(pc_escape_terminal_lines, "a\r\nb", "a\\x0d\nb");
}

static void widths_count_columns(void **state)
{
    (void)state;
    const char *text = "e\xcc\x81日本";
    assert_int_equal(pc_display_width(text, strlen(text)), 5);
    assert_int_equal(pc_display_prefix(text, strlen(text), 4), 6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_valid_whatever_the_bytes), cmocka_unit_test(csv_fields_stay_text),
        cmocka_unit_test(terminals_get_no_controls), cmocka_unit_test(widths_count_columns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
