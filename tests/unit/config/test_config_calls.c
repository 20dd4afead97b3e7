#include "tests/unit/config/helpers.h"

#include <stdio.h>

static void add(struct pcollect_config *config, const char *specs, const char *filter)
{
    assert_int_equal(pcollect_config_add_events(config, "g", specs, filter, NULL, NULL), 0);
}

static void set(struct pcollect_config *config, const char *key, const char *value)
{
    assert_int_equal(pcollect_config_set(config, "group g", key, value, "--flag", NULL), 0);
}

TEST(calls_override_files)
{
    struct pcollect_config *config = new_config();
    assert_int_equal(
        pcollect_config_parse(config, "[group g]\nevents = a\nper = die\ncpus = 1", NULL), 0);
    set(config, "CPUS", "2");
    set(config, "cpus", "3");
    set(config, "events", "b");
    set(config, "per", "cpu");
    set(config, "per", "node");
    assert_string_equal(printed(config),
                        "[group g]\nevents = a\nevents = b\nper = cpu, node\ncpus = 3\n");
}

TEST(faults_start_with_the_origin)
{
    struct pcollect_config *config = new_config();
    struct pcollect_error error;
    struct pc_settings settings;
    assert_refused(pcollect_config_set(config, "collect", "intervl", "1s", NULL, &error), &error,
                   (struct refusal){"intervl", "[collect] intervl: unknown key"});
    assert_refused(pcollect_config_add_events(config, "g", "a,", NULL, NULL, &error), &error,
                   (struct refusal){"a,", "after the last comma"});
    assert_refused(pcollect_config_add_events(config, "g", " ", NULL, NULL, &error), &error,
                   (struct refusal){" ", "is empty"});
    assert_string_equal(printed(config), "");
    add(config, "a", NULL);
    set(config, "cpus", "x");
    assert_refused(pc_settings_compile(&settings, config, false, &error), &error,
                   (struct refusal){"x", "--flag: bad cpus 'x'"});
    pc_settings_free(&settings);
}

TEST(a_filter_makes_an_event_for_each_spec)
{
    struct pcollect_config *config = new_config();
    add(config, "{s:e:k, s:[ef]}:D", "fd == 1");
    add(config, "s:e:k", "fd == 2");
    assert_string_equal(printed(config), "[group g]\nevents = {s:e:k, s:[ef]}:D\nevents = s:e:k#2\n"
                                         "\n[event s:e:k]\nspec = s:e:k\nfilter = fd == 1\n"
                                         "\n[event s:[ef]]\nspec = s:[ef]\nfilter = fd == 1\n"
                                         "\n[event s:e:k#2]\nspec = s:e:k\nfilter = fd == 2\n");
}

TEST(a_filter_reaches_no_other_use_of_the_spec)
{
    static const char *const specs[] = {"s:e", "s:e:u", "{s:e}:k", "s:e#2"};
    static const char *const filters[] = {NULL, "x", "y"};
    for (uint64_t round = 1; round <= 500; round++) {
        struct pcollect_config *config = new_config();
        const char *given[5];
        uint64_t seed = round;
        for (size_t i = 0; i < PC_COUNT(given); i++)
            if ((given[i] = ANY(&seed, filters)) || pick(&seed, 2))
                add(config, ANY(&seed, specs), given[i]);
            else
                set(config, "events", ANY(&seed, specs));
        const struct pc_item *items = compile(printed(config))->groups->items;
        for (size_t i = 0; i < PC_COUNT(given); i++)
            assert_string_equal(items[i].filter ?: "none", given[i] ?: "none");
    }
}

TEST(printing_shows_no_secret)
{
    struct pcollect_config *config = new_config();
    assert_int_equal(pcollect_config_parse(config,
                                           "[output a]\nurl = http://h/${RACK}/$${x}/@y\n"
                                           "[output b]\nurl = https://me:pa/ss@h/x\n"
                                           "[output c]\nurl = https://token@h/x\n",
                                           NULL),
                     0);
    assert_string_equal(printed(config), "[output a]\nurl = http://h/${RACK}/$${x}/@y\n\n"
                                         "[output b]\nurl = https://***@h/x\n\n"
                                         "[output c]\nurl = https://***@h/x\n");
}

TEST(printing_hides_the_values_of_a_query)
{
    static const char *const urls[][2] = {
        {"https://h/x?db=a&token=s3@cr#et", "https://h/x?db=***&token=***"},
        {"https://h:1/x?token=s3@cret", "https://***@"},
        {"https://s3cret@h/x?to=a@b", "https://***@h/x?to=***"},
        {"https://h/x?a=s3}cr&b=et", "https://h/x?a=***&b=***"},
        {"https://h?c2Vj&cmV0==&", "https://h?***&***&"},
        {"https://h/?a=${RACK}&b=x${RACK}&c=${NONE:-x}", "https://h/?a=${RACK}&b=***&c=***"},
        {"${NONE:-https://h/?a=x}", "${NONE:-https://h/?a=***}"}};
    for (size_t i = 0; i < PC_COUNT(urls); i++) {
        char text[128];
        struct pcollect_config *config = new_config();
        snprintf(text, sizeof(text), "[output a]\nurl = %s\n", urls[i][0]);
        assert_int_equal(pcollect_config_parse(config, text, NULL), 0);
        assert_non_null(strstr(printed(config), urls[i][1]));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_override_files),
        cmocka_unit_test(faults_start_with_the_origin),
        cmocka_unit_test(a_filter_makes_an_event_for_each_spec),
        cmocka_unit_test(a_filter_reaches_no_other_use_of_the_spec),
        cmocka_unit_test(printing_shows_no_secret),
        cmocka_unit_test(printing_hides_the_values_of_a_query),
    };
    return cmocka_run_group_tests(tests, NULL, free_leftovers);
}
