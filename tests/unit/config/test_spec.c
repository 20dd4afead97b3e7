#include "lib/base/buffer.h"
#include "lib/config/spec_list.h"
#include "tests/unit/config/checks.h"

/* As "NAME [TERM] [TERM=VALUE] :MODIFIERS as LABEL every PERIOD at FREQUENCY". */
static void describe(const struct pc_parsed_spec *parsed, struct pc_buffer *text)
{
    pc_buffer_printf(text, "%s%s", parsed->spec.name, parsed->spec.has_terms ? " /" : "");
    for (size_t i = 0; i < parsed->spec.term_count; i++) {
        const struct pcollect_term *term = &parsed->spec.terms[i];
        pc_buffer_printf(text, " [%s%s%s]", term->name, term->value ? "=" : "",
                         term->value ? term->value : "");
    }
    if (parsed->modifier_text[0])
        pc_buffer_printf(text, " :%s", parsed->modifier_text);
    if (parsed->label)
        pc_buffer_printf(text, " as %s", parsed->label);
    if (parsed->period)
        pc_buffer_printf(text, " every %llu", (unsigned long long)parsed->period);
    if (parsed->frequency)
        pc_buffer_printf(text, " at %llu", (unsigned long long)parsed->frequency);
}

TEST(specs_come_apart)
{
    static const char *const cases[][2] = {
        {"cycles", "cycles"},
        {"cycles:upp", "cycles :upp"},
        {"cycles//", "cycles /"},
        {"sched:sched_switch:k", "sched:sched_switch :k"},
        {"sched:sched_switch/period=10/k", "sched:sched_switch / :k every 10"},
        {"cpu/event=0x3c, inv ,period=0x10/u", "cpu / [event=0x3c] [inv] :u every 16"},
        {"cpu/name='a,b/c',freq=99/", "cpu / as a,b/c at 99"},
        {"mem:0x1000/8:w", "mem:0x1000/8:w"},
        {"mem:0x1000:w:u", "mem:0x1000:w :u"},
        {"mem:0x1000/8:w/period=10/", "mem:0x1000/8:w / every 10"},
        {"uprobe:/opt/my app/x:main", "uprobe:/opt/my app/x:main"},
        {"kprobe:keep", "kprobe:keep"},
        {"kprobe:up", "kprobe :up"},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct pc_arena arena = {0};
        struct pc_buffer text = {0};
        struct pc_parsed_spec parsed;
        assert_int_equal(pc_spec_parse(&arena, cases[i][0], &parsed, NULL), 0);
        describe(&parsed, &text);
        assert_string_equal(pc_buffer_string(&text), cases[i][1]);
        if (parsed.modifier_text[0] && !parsed.spec.has_terms)
            assert_string_equal(parsed.whole_name, cases[i][0]);
        else
            assert_null(parsed.whole_name);
        pc_buffer_free(&text);
        pc_arena_free(&arena);
    }
}

TEST(bad_specs_say_why)
{
    static const struct refusal cases[] = {
        {"", "name is missing"},
        {":u", "name is missing"},
        {"/event=1/", "name is missing"},
        {"cycles:", "bad event 'cycles:': nothing follows"},
        {"cycles instructions", "separate events with commas"},
        {"a,b", "one event is expected"},
        {"cpu/event=0x3c", "no closing '/'"},
        {"cpu/event=0x3c/:u", "with no ':'"},
        {"cpu/event=1/uu", "'u' is given twice"},
        {"cpu/event=1/pppp", "at most three times"},
        {"cpu/event=1/z", "unknown modifier"},
        {"cpu/a,,b/", "a term has no name"},
        {"cpu/a,/", "a term has no name"},
        {"cpu/event=/", "'event=' has no value"},
        {"cpu/a b/", "a comma is missing"},
        {"cpu/name='a/", "closing quote"},
        {"cycles/period=abc/", "whole number"},
        {"cycles/period=0/", "whole number"},
        {"cycles/period/", "needs a value"},
        {"cycles/period=1,freq=2/", "not both"},
        {"cycles/percore=2/", "0 or 1"},
        {"cycles/percore,percore=0/", "given twice"},
        {"cycles/call-graph=lbr/", "fp, dwarf or no"},
        {"cycles/call-graph=fp,stack-size=64/", "needs call-graph=dwarf"},
        {"cycles/call-graph=dwarf,stack-size=65529/", "1 to 65528"},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct pc_arena arena = {0};
        struct pc_parsed_spec parsed;
        struct pcollect_error error;
        assert_refused(pc_spec_parse(&arena, cases[i].input, &parsed, &error), &error, cases[i]);
        pc_arena_free(&arena);
    }
}

static struct perf_event_attr attr_of(const char *own, const char *outer, bool leader)
{
    struct pc_modifiers modifiers, around = {0};
    struct perf_event_attr attr = {0};
    assert_int_equal(pc_modifiers_parse(own, strlen(own), &modifiers, NULL), 0);
    if (outer)
        assert_int_equal(pc_modifiers_parse(outer, strlen(outer), &around, NULL), 0);
    assert_int_equal(pc_modifiers_merge(&modifiers, around, leader, NULL), 0);
    pc_modifiers_apply(modifiers, &attr);
    return attr;
}

TEST(modifiers_set_the_attr)
{
    static const struct {
        const char *own, *outer;
        bool leader;
        struct perf_event_attr attr;
    } cases[] = {
        {"u", NULL, true, {.exclude_kernel = 1, .exclude_hv = 1}},
        {"k", "u", true, {.exclude_hv = 1}},
        {"ukh", NULL, true, {0}},
        {"G", NULL, true, {.exclude_host = 1}},
        {"H", NULL, true, {.exclude_guest = 1}},
        {"G", "H", true, {0}},
        {"p", "pp", true, {.precise_ip = 3}},
        {"I", "De", true, {.exclude_idle = 1, .pinned = 1, .exclusive = 1}},
        {"I", "De", false, {.exclude_idle = 1}},
        {"SWP", NULL, true, {0}},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct perf_event_attr attr = attr_of(cases[i].own, cases[i].outer, cases[i].leader);
        assert_memory_equal(&attr, &cases[i].attr, sizeof(attr));
    }
    struct pc_modifiers twice = {.precise = 2};
    assert_int_equal(pc_modifiers_merge(&twice, twice, true, NULL), -EINVAL);
}

TEST(lists_split_outside_terms)
{
    /* Each event is followed by its brace and that brace's flags, if it has one. */
    static const char *const cases[][2] = {
        {"", ""},
        {" a , b\n\nc,\nd\n,e,", "a|b|c|d|e|"},
        {"cpu/a,b/u,cpu/name='x/,y'/", "cpu/a,b/u|cpu/name='x/,y'/|"},
        {"mem:0x1000/8:w,cycles", "mem:0x1000/8:w|cycles|"},
        {"mem:0x1000/8:w/period=1,name=x/,b", "mem:0x1000/8:w/period=1,name=x/|b|"},
        {"uprobe:/usr/bin/x:main,cycles", "uprobe:/usr/bin/x:main|cycles|"},
        {"{a:k, b}:u,c,grp{d}", "a:k 1 1|b 1 1|c|d 2 0|"},
        {"{\na,\nb,\n}:k", "a 1 2|b 1 2|"},
        {"\"a\", 'b,c', \"{d}:u\"", "a|b|c|d 1 1|"},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct pc_event_list list = {0};
        struct pc_buffer text = {0};
        assert_int_equal(pc_event_list_split(&list, cases[i][0], NULL), 0);
        for (size_t j = 0; j < list.events.count; j++) {
            const struct pc_listed_event *event = &list.events.items[j];
            pc_buffer_append(&text, event->text, event->length);
            if (event->brace)
                pc_buffer_printf(&text, " %d %u", event->brace, event->modifiers.flags);
            pc_buffer_char(&text, '|');
        }
        assert_string_equal(pc_buffer_string(&text), cases[i][1]);
        pc_buffer_free(&text);
        free(list.events.items);
    }
}

TEST(bad_lists_say_why)
{
    static const struct refusal cases[] = {
        {"a,,b", "an event is missing"}, {",a", "an event is missing"},
        {"{}", "an event is missing"},   {"{a,{b}}", "cannot be nested"},
        {"{a,b", "no closing '}'"},      {"a}", "has no '{'"},
        {"{a}b", "a comma is missing"},  {"{a}:uu", "given twice"},
        {"{a}:", "must follow the ':'"}, {"\"a,b", "closing \" is missing"},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct pc_event_list list = {0};
        struct pcollect_error error;
        assert_refused(pc_event_list_split(&list, cases[i].input, &error), &error, cases[i]);
        free(list.events.items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(specs_come_apart),       cmocka_unit_test(bad_specs_say_why),
        cmocka_unit_test(modifiers_set_the_attr), cmocka_unit_test(lists_split_outside_terms),
        cmocka_unit_test(bad_lists_say_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
