#include "tests/unit/config/helpers.h"

#include <stdio.h>

#define GROUP "[group g]\nevents = a\n"

static const char *label(const char *value)
{
    struct pc_buffer text = {0};
    pc_buffer_printf(&text, "[labels]\nx = %s\n", value);
    const struct pc_settings *settings = compile(pc_buffer_string(&text));
    pc_buffer_free(&text);
    return settings->labels[0].value;
}

TEST(files_as_people_write_them_give_the_clean_result)
{
    static const char clean[] = "[group g]\nevents = a, s:e, cpu/x=1,y=2/\nper = cpu, node\n";
    static const char *const variants[] = {
        "\xef\xbb\xbf[group g]\r\nevents = a, s:e, cpu/x=1,y=2/\r\nper = cpu, node",
        "[group g]\revents = a, s:e, cpu/x=1,y=2/\rper = cpu, node\r",
        "  [group g]\n    events = a, s:e, cpu/x=1,y=2/\n\tper = cpu, node\n",
        "[ GROUP  \"g\" ];x\nEvents=a,s:e,cpu/x=1,y=2/\nPER = CPU,Node\n",
        "[group g] # x\nevents: a, s:e, cpu/x=1,y=2/ ; it's\nper:cpu, node\t# x\n",
        "[group g]\nevents = \"a, s:e, cpu/x=1,y=2/\"\nper = 'cpu', \"node\"\n",
        "[group g]\nevents = a, s:e, cpu/x=1,y=2/,\nper = cpu, node,\ntarget = system,",
        "[group g]\nevents =\n  a ; x\n\n  ; b\n  s:e\n  cpu/x=1,y=2/\nper =\n cpu\n node\n",
        "[group g]\nevents = a,\ns:e,\ncpu/x=1,\n  y=2/\nper = cpu,\nnode\n",
        "[group g]\nevents = a\nper = node, cpu\nevents = s:e, cpu/x=1,y=2/\n",
        "[group g]\n\xc2\xa0 events\xc2\xa0= a, s:e, cpu/x=1,y=2/\nper = cpu, node\xc2\xa0\n",
    };
    for (size_t i = 0; i < PC_COUNT(variants); i++)
        assert_same_settings(variants[i], clean);
}

TEST(no_limit_of_inih_shows)
{
    struct pc_buffer text = {0};
    pc_buffer_printf(&text, "; %0500d x = y\n[group %0300d]\nevents = e%0999d", 1, 2, 3);
    for (int i = 0; i < 2000; i++)
        pc_buffer_printf(&text, ", s:e%d", i);
    pc_buffer_printf(&text, "\n%500s per = cpu", "");
    const struct pc_group_settings *group = compile(pc_buffer_string(&text))->groups;
    assert_int_equal(strlen(group->name), 300);
    assert_int_equal(group->item_count, 2001);
    assert_string_equal(group->items[2000].alternatives->text, "s:e1999");
    assert_int_equal(group->per, PCOLLECT_PER_CPU);
    pc_buffer_text(&text, "\nbogus = 1");
    assert_each_refused(&(struct refusal){pc_buffer_string(&text), "config:5: unknown key"}, 1);
    pc_buffer_free(&text);
}

/* inih has room for 49 bytes of a section's name and 197 of a line. */
TEST(names_and_values_stay_whole_at_every_length)
{
    static const char *const endings[] = {"x", "  x", " ;x", " #x", "]x", "=x:", "\xc3\xa0"};
    for (int length = 1; length < 210; length++)
        for (size_t i = 0; i < PC_COUNT(endings); i++) {
            char wanted[256], text[1024];
            snprintf(wanted, sizeof(wanted), "%0*d%s", length, 0, endings[i]);
            snprintf(text, sizeof(text), "[group \"%s\"]\nevents = a\n[labels]\nx%*s=%*s\"%s\"",
                     wanted, length, "", length, "", wanted);
            const struct pc_settings *settings = compile(text);
            assert_string_equal(settings->groups->name, wanted);
            assert_string_equal(settings->labels->value, wanted);
        }
}

TEST(a_section_without_keys_is_seen)
{
    const struct pc_settings *settings = compile("[output a]\n[output b]\n" GROUP "[output c]");
    assert_int_equal(settings->output_count, 3);
    assert_string_equal(settings->outputs[1].origin, "config:2");
    static const struct refusal cases[] = {
        {"[]", "config:1: unknown section []"},
        {"[labels]\n=", "config:2: '=' is neither"},
        {"[gruop]\n\xe2\x80\x9c", "config:1: unknown section"},
    };
    assert_each_refused(cases, PC_COUNT(cases));
}

TEST(comments_and_quotes)
{
    assert_string_equal(label("a;b#c ; d"), "a;b#c");
    assert_string_equal(label("\"a ; b\" # c"), "a ; b");
    assert_string_equal(label("Bob's ; it's his"), "Bob's");
    assert_string_equal(label("Bob\xe2\x80\x99s"), "Bob\xe2\x80\x99s");
    assert_string_equal(label("\" \\\"\\n\\\\ \\x2d\""), " \"\n\\ \\x2d");
    assert_string_equal(label("'a\\n'"), "a\\n");
    assert_string_equal(label("\"a-b\" / \"c-d\""), "\"a-b\" / \"c-d\"");
    assert_string_equal(label("comm == \"a ;b\""), "comm == \"a ;b\"");
    assert_string_equal(label(""), "");
    assert_string_equal(label("a, b ,"), "a, b");
    assert_string_equal(label("\"a,\","), "a,");
}

TEST(a_comparison_continues_a_filter)
{
    const struct pc_item *item =
        compile(GROUP "[event a]\n  filter = fd == 1 && ; x\n  count == 2\n  spec = s:e\n")
            ->groups->items;
    assert_string_equal(item->filter, "fd == 1 && count == 2");
    assert_string_equal(item->filter_origin, "config:4");
}

TEST(variables)
{
    assert_string_equal(label("${RACK}-${RACK:-x}"), "r12-r12");
    assert_string_equal(label("${NONE:-a b}${EMPTY:-c}${EMPTY}${NONE:-}"), "a bc");
    assert_string_equal(label("$${RACK} $RACK $$ $$${RACK}"), "${RACK} $RACK $$ $${RACK}");
    assert_string_equal(label("${AWKWARD}"), "\"; ${RACK}");
    assert_string_equal(label("x ; ${NONE}"), "x");
}

TEST(each_event_knows_its_line)
{
    const struct pc_item *items =
        compile("[group g]\nevents =\n a, b,\n\n ; x\n {c,\n d}\nevents = e\n")->groups->items;
    static const char *const origins[] = {"config:3", "config:3", "config:6", "config:7",
                                          "config:8"};
    for (size_t i = 0; i < PC_COUNT(origins); i++) {
        assert_string_equal(items[i].origin, origins[i]);
        assert_string_equal(items[i].alternatives->origin, origins[i]);
    }
}

TEST(faults_name_the_line_and_the_cause)
{
    static const struct refusal cases[] = {
        {"\xff\xfe[", "config:1: the file is saved as UTF-16"},
        {"[labels]\nx = \xe2\x80\x9cy\xe2\x80\x9d", "config:2: \xe2\x80\x9c is a curly quote"},
        {"[labels]\nx = \"y\n", "config:2: the closing \" is missing"},
        {"[labels]\nx = 1\n  my rack = 2", "config:3: 'my rack = 2' is neither"},
        {"[labels]\n// x", "a comment starts with ; or #"},
        {GROUP "sched:sched_switch", "config:3: 'sched:sched_switch' is neither 'key = value' nor "
                                     "a [section]; to continue the line above, indent it"},
        {"\nevents = a", "config:2: 'events' comes before any section"},
        {"[group g", "config:1: the section's closing ']' is missing"},
        {"[group g] events = a", "must not follow"},
        {"[gruop g]", "config:1: unknown section [gruop g]; did you mean 'group'?"},
        {"[io]", "there are [collect]"},
        {"[group:g]", "a space must come before the name"},
        {"[event]", "a name is needed"},
        {"[collect x]", "takes no name"},
        {GROUP "\n[Group g]", "config:4: [group g] is already on line 1"},
        {GROUP "per = cpu\n\nPer = die", "config:5: 'Per' is already set on line 3"},
        {GROUP "tagret = system", "config:3: unknown key 'tagret' in [group]; did you mean "
                                  "'target'?"},
        {GROUP "filter = x", "config:3: 'filter' belongs in [event], not in [group]"},
        {"[collect]\nxyzzy = 1", "which takes: interval duration delay paused control"},
        {"[collect]\ninterval = 1s; x", "a comment needs a space before it"},
        {"[labels]\nx = ${NONE}", "config:2: the variable NONE is not set"},
        {"[labels]\nx = ${RACK", "a variable is written"},
        {"[labels]\nx = ${A:-${B}}", "a variable is written"},
        {"[group g]\nevents = a,\n b,\n {c\n d", "config:4: a '{' has no closing '}'"},
        {"[group g]\nevents = cpu/a\n b/", "config:2: a comma or a '/' is missing before 'b/'"},
        {"[group g]\nevents = a,\n b, \\\n c", "config:3: a backslash does not continue"},
        {"[group g]\nevents = a,\n b c", "config:3: bad event 'b c'"},
    };
    assert_each_refused(cases, PC_COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_write_them_give_the_clean_result),
        cmocka_unit_test(no_limit_of_inih_shows),
        cmocka_unit_test(names_and_values_stay_whole_at_every_length),
        cmocka_unit_test(a_section_without_keys_is_seen),
        cmocka_unit_test(comments_and_quotes),
        cmocka_unit_test(a_comparison_continues_a_filter),
        cmocka_unit_test(variables),
        cmocka_unit_test(each_event_knows_its_line),
        cmocka_unit_test(faults_name_the_line_and_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, free_leftovers);
}
