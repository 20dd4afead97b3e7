#include "lib/base/clock.h"
#include "lib/config/values.h"
#include "tests/unit/config/helpers.h"

#define GROUP "[group g]\nevents = a\n"

TEST(defaults)
{
    struct pc_settings settings;
    struct pcollect_config *config = new_config();
    assert_int_equal(pcollect_config_parse(config, GROUP, NULL), 0);
    assert_int_equal(settings_of(config)->groups->target, PC_TARGET_SYSTEM);
    assert_int_equal(pc_settings_compile(&settings, config, true, NULL), 0);
    assert_int_equal(settings.groups->target, PC_TARGET_COMMAND);
    assert_string_equal(settings.groups->target_text, "command");
    assert_false(settings.groups->sampling || settings.groups->optional || settings.groups->cpus);
    pc_settings_free(&settings);
    assert_int_equal(settings_of(NULL)->group_count, 0);
    assert_false(compile("[group]\nevents = cycles/period=9/")->groups->sampling);
}

TEST(group_keys)
{
    const struct pc_group_settings *groups =
        compile("[collect]\ninterval = 1s\n" GROUP
                "target = PID: 7, pid:9, 7\nper = thread, socket\ncpus = 0-2, 8\noptional = On\n"
                "[group h]\nevents = a\ntarget = cgroup:/a/*/,b,/\npackages = 1\n"
                "period = 10\nstack = DWARF\nstack_size = 4K\nring_size = 1M\n"
                "[group i]\nevents = a\ninterval = 2ms\n")
            ->groups;
    assert_string_equal(groups[0].target_text, "pid:7,9,7");
    assert_int_equal(groups[0].id_count, 2);
    assert_int_equal(groups[0].ids[1], 9);
    assert_int_equal(groups[0].per, PCOLLECT_PER_THREAD | PCOLLECT_PER_PACKAGE);
    assert_int_equal(groups[0].cpus->words[0], 0x107);
    assert_int_equal(groups[0].interval_ns, PC_SECOND);
    assert_true(groups[0].optional);
    assert_int_equal(groups[1].cgroup_count, 3);
    assert_string_equal(groups[1].cgroups[0], "a/*");
    assert_string_equal(groups[1].cgroups[2], "");
    assert_int_equal(groups[1].interval_ns, 0);
    assert_int_equal(groups[2].interval_ns, 2 * PC_MILLISECOND);
    assert_int_equal(groups[1].packages->words[0], 2);
    assert_true(groups[1].sampling && groups[1].period == 10 && groups[1].stack == PC_STACK_DWARF);
    assert_true(groups[1].stack_size == 4096 && groups[1].ring_size == 1 << 20);
}

TEST(declared_events)
{
    const struct pc_item *items =
        compile("[group g]\nevents = {x, y:k}:u\nevents = {z}, x:zz\n"
                "[event x]\nspec = y\n  s:f\nspec = s:g\n[event y]\nspec = s:e\nfunctions = f g")
            ->groups->items;
    assert_string_equal(items[0].name, "x");
    assert_int_equal(items[0].alternative_count, 3);
    assert_string_equal(items[0].alternatives[0].text, "y");
    assert_string_equal(items[0].alternatives[1].origin, "config:6");
    assert_null(items[0].functions);
    assert_string_equal(items[1].name, "y:k");
    assert_string_equal(items[1].functions, "f g");
    assert_int_equal(items[1].modifiers.flags, PC_MODIFIER_USER | PC_MODIFIER_KERNEL);
    assert_true(items[1].brace == 1 && items[2].brace == 2 && items[3].brace == 0);
    assert_null(items[3].name);
}

TEST(items_say_where_their_names_come_from)
{
    static const struct {
        const char *text;
        enum pc_name_source naming;
        const char *number;
    } cases[] = {
        {"[group]\nevents = s:e", PC_NAMED_BY_SPEC, ""},
        {"[group]\nevents = default", PC_NAMED_BY_SPEC, ""},
        {"[group]\nevents = s:e\n[event s:e]\nspec = s:e", PC_NAMED_BY_SPEC, ""},
        {"[group]\nevents = s:e#2\n[event s:e#2]\nspec = s:e", PC_NAMED_BY_SPEC, "#2"},
        {"[group]\nevents = s:e#2:u\n[event s:e#2]\nspec = s:e", PC_NAMED_BY_SPEC, "#2:u"},
        {"[group]\nevents = s:e:u\n[event s:e]\nspec = s:e", PC_NAMED_BY_USER, ""},
        {"[group]\nevents = s:e2\n[event s:e2]\nspec = s:e", PC_NAMED_BY_USER, ""},
        {"[group]\nevents = a\n[event a]\nspec = a\nspec = b", PC_NAMED_BY_USER, ""},
        {"[group]\nevents = default:u\n[event default]\nspec = a", PC_NAMED_BY_USER, ""},
        {"[group]\nevents = default\n[event default]\nspec = a", PC_NAMED_BY_CHOSEN_SPEC, ""},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        const struct pc_item *item = compile(cases[i].text)->groups->items;
        assert_int_equal(item->naming, cases[i].naming);
        assert_string_equal(item->number, cases[i].number);
    }
}

TEST(metrics_join_their_groups)
{
    const struct pc_group_settings *groups =
        compile(GROUP "[group h]\nevents = a\n[metric x]\ngroup = h\nexpr = 1\n[metric y]\n"
                      "group = g\nexpr = 2\nunit = %\n[metric z]\ngroup = h\nexpr = 3")
            ->groups;
    assert_true(groups[0].metric_count == 1 && groups[1].metric_count == 2);
    assert_string_equal(groups[0].metrics[0].unit, "%");
    assert_string_equal(groups[1].metrics[0].unit, "");
    assert_string_equal(groups[1].metrics[1].expression, "3");
    groups = compile(GROUP "sample = yes\n[group h]\nevents = a\n[metric x]\nexpr = 1")->groups;
    assert_int_equal(groups[1].metric_count, 1);
}

TEST(formats_are_guessed)
{
    static const char *const cases[][2] = {
        {"[output]\npath = a.CSV", "csv"},          {"[output]\npath = a.json", "jsonl"},
        {"[output]\npath = a.jsonl", "jsonl"},      {"[output]\npath = perf.data", "perf"},
        {"[output]\npath = a.prom", "prometheus"},  {"[output]\nlisten = :1", "prometheus"},
        {"[output]\nurl = x", "remote_write"},      {"[output]\npath = a.csv/b", "table"},
        {"[output]\nformat = CSV\nurl = x", "csv"}, {"[output]", "table"},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++)
        assert_string_equal(compile(cases[i][0])->outputs->format, cases[i][1]);
}

TEST(amounts)
{
    static const struct {
        enum pcollect_option_type type;
        const char *text;
        uint64_t number;
    } cases[] = {
        {PCOLLECT_OPTION_DURATION, "0.1s", 100 * PC_MILLISECOND},
        {PCOLLECT_OPTION_DURATION, ".25 MS", 250000},
        {PCOLLECT_OPTION_DURATION, "1h 30min", 5400 * PC_SECOND},
        {PCOLLECT_OPTION_DURATION, "1m30s", 90 * PC_SECOND},
        {PCOLLECT_OPTION_DURATION, "1.000000001s", PC_SECOND + 1},
        {PCOLLECT_OPTION_DURATION, "0", 0},
        {PCOLLECT_OPTION_SIZE, "100", 100},
        {PCOLLECT_OPTION_SIZE, "1.5 GiB", 3u << 29},
        {PCOLLECT_OPTION_INTEGER, "0x10", 16},
    };
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        uint64_t number;
        assert_int_equal(pc_parse_value(cases[i].type, NULL, "x", cases[i].text, &number, NULL), 0);
        assert_int_equal(number, cases[i].number);
    }
}

TEST(declared_options)
{
    static const struct pcollect_option table[] = {
        {"compress", PCOLLECT_OPTION_CHOICE, "zstd", "", "none zstd"},
        {"timeout", PCOLLECT_OPTION_DURATION, NULL, "", NULL},
        {"append", PCOLLECT_OPTION_BOOL, NULL, "", NULL},
        {0},
    };
    static const struct pcollect_option *const tables[] = {table, NULL};
    static const struct refusal cases[] = {
        {"[output]\ncompres = x", "config:2: unknown key 'compres' in [output o]; did you mean "
                                  "'compress'?"},
        {"[output]\nfromat = x", "did you mean 'format'?"},
        {"[output]\ninterval = 1s", "belongs in [collect] or [group]"},
        {"[output]\npath = x", "takes no 'path'"},
        {"[output]\ncompress = ztsd", "did you mean 'zstd'?"},
    };
    const struct pc_options *options = &compile("[output]\nTimeout = 2s")->outputs->options;
    assert_int_equal(pc_options_check(options, tables, "output o", NULL), 0);
    assert_int_equal(pc_options_number(options, tables, "timeout"), 2 * PC_SECOND);
    assert_int_equal(pc_options_number(options, tables, "compress"), 1);
    assert_int_equal(pc_options_number(options, tables, "append"), 0);
    assert_null(pc_options_text(options, tables, "append"));
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct pcollect_error error;
        options = &compile(cases[i].input)->outputs->options;
        assert_refused(pc_options_check(options, tables, "output o", &error), &error, cases[i]);
    }
}

TEST(every_change_to_a_group_changes_its_signature)
{
    static const char *const additions[] = {
        "",
        "events = b",
        "events = {b}",
        "events = {b}:u",
        "target = pid:1",
        "target = tid:1",
        "cpus = 1",
        "packages = 1",
        "per = cpu",
        "interval = 1s",
        "[collect]\ninterval = 2s",
        "optional = yes",
        "sample = yes",
        "period = 1",
        "frequency = 1",
        "period = 1\nstack = fp",
        "period = 1\nring_size = 1M",
        "[event a]\nspec = a",
        "[event a]\nspec = b",
        "[event a]\nspec = a\nfilter = x",
        "[event a]\nspec = a\nfunctions = x",
        "[event a]\nspec = a\nunit = x",
        "[event a]\nspec = a\nunit = x\nscale = 2",
        "[metric m]\nexpr = 1",
        "[metric m]\nexpr = 2",
        "[metric m]\nexpr = 1\nunit = x",
        "[plugin p]\nx = 1",
        "[plugin p]\nx = 2",
        "[collect]\nplugins = /x",
    };
    char *seen[PC_COUNT(additions)];
    for (size_t i = 0; i < PC_COUNT(additions); i++) {
        struct pc_buffer text = {0};
        pc_buffer_printf(&text, GROUP "%s", additions[i]);
        seen[i] = strdup(compile(pc_buffer_string(&text))->groups->signature);
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(seen[i], seen[j]);
        pc_buffer_free(&text);
    }
    assert_string_equal(
        compile("[labels]\nx = 1\n[group f]\nevents = b\n" GROUP)->groups[1].signature, seen[0]);
    for (size_t i = 0; i < PC_COUNT(additions); i++)
        free(seen[i]);
}

TEST(faults_name_the_line_and_the_cause)
{
    static const struct refusal cases[] = {
        {"[collect]\ninterval = 100", "config:2: bad interval '100': it needs a unit"},
        {"[collect]\ninterval = 1us", "the shortest is 100us"},
        {"[collect]\ninterval = 0,5s", "with no comma"},
        {"[collect]\ninterval =", "'interval' has no value"},
        {"[collect]\nduration = 10mni", "did you mean 'min'?"},
        {"[collect]\nduration = -1s", "a number and a unit"},
        {"[collect]\nduration = 0s", "more than 0"},
        {"[collect]\nduration = 99999999999999999999d", "too large"},
        {"[labels]\nNode = x", "config:2: a label cannot be called 'Node'"},
        {"[labels]\nsite = Z\xfcrich", "config:2: the value of 'site' is not UTF-8"},
        {"[labels]\na-b = x", "bad label name"},
        {"[labels]\n__name__ = x", "bad label name"},
        {"[group g]\nper = cpu", "config:1: [group g] has no events"},
        {GROUP "target = sytem", "did you mean 'system'?"},
        {GROUP "target = command", "no command is given"},
        {GROUP "target = pid", "write pid:N"},
        {GROUP "target = pid:1,x", "an id is a number"},
        {GROUP "target = pid:4294967297", "an id is a number"},
        {GROUP "per = cpu, cores", "config:3: bad per 'cores'"},
        {GROUP "cpus = 3-1", "a list such as"},
        {GROUP "cpus = 8192", "8191"},
        {GROUP "optional = yse", "did you mean 'yes'?"},
        {GROUP "period = 1\nfrequency = 1", "not both"},
        {GROUP "period = 1\nsample = no", "sample = no, but config:3"},
        {GROUP "frequency = 1k", "whole number"},
        {GROUP "stack = fp", "for a group that samples"},
        {GROUP "period = 1\ninterval = 1s", "for a group that counts"},
        {GROUP "period = 1\nstack_size = 8K", "needs stack = dwarf"},
        {GROUP "period = 1\nstack = dwarf\nstack_size = 64K", "at most 65528"},
        {GROUP "period = 1\nring_size = 2G", "the limit is 1G"},
        {GROUP "[event a]\nfilter = x", "config:3: [event a] has no spec"},
        {GROUP "[event a]\nspec = b\nscale = 64", "config:5: a scale needs a unit"},
        {GROUP "[event a]\nspec = b\nscale = 0,5\nunit = B", "bad scale '0,5'"},
        {GROUP "[event a]\nspec = b, c", "config:4: a spec is one event"},
        {GROUP "[event writes]\nspec = b", "config:3: no group lists [event writes]"},
        {GROUP " write\n[event writes]\nspec = b", "config:3: 'write' is not an [event]"},
        {GROUP "[metric m]\ngroup = g", "has no expr"},
        {GROUP "[metric m]\ngroup = G\nexpr = 1", "config:4: there is no [group G]; did you mean"},
        {GROUP "[group h]\nevents = a\n[metric m]\nexpr = 1", "needs 'group = NAME'"},
        {GROUP "period = 1\n[metric m]\ngroup = g\nexpr = 1", "needs a group that counts"},
        {GROUP "[output]\ngroups = g, gg", "config:4: there is no [group gg]"},
        {GROUP "[output]\npath =", "'path' has no value"},
    };
    assert_each_refused(cases, PC_COUNT(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(group_keys),
        cmocka_unit_test(declared_events),
        cmocka_unit_test(items_say_where_their_names_come_from),
        cmocka_unit_test(metrics_join_their_groups),
        cmocka_unit_test(formats_are_guessed),
        cmocka_unit_test(amounts),
        cmocka_unit_test(declared_options),
        cmocka_unit_test(every_change_to_a_group_changes_its_signature),
        cmocka_unit_test(faults_name_the_line_and_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, free_leftovers);
}
