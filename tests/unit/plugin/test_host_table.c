/* The host table's timers and suggestions, through plugins that are linked into an engine. */
#include "lib/base/clock.h"

#include <errno.h>
#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define GROUP "[group g]\nevents = task-clock\ntarget = command\n"
#define TIMED_OUTPUT GROUP "[output a]\nformat = timed\n"
#define AN_HOUR_AHEAD (pc_clock_ns(CLOCK_MONOTONIC) + 3600 * PC_SECOND)

static const struct pcollect_host *output_host;
static struct pcollect_engine *engine;
static struct pcollect_error error;

static int open_output(const struct pcollect_host *host, struct pcollect_stream *stream,
                       void **state)
{
    (void)stream, (void)state;
    output_host = host;
    return 0;
}

static int ignore_counts(void *state, const struct pcollect_counts *counts)
{
    (void)state, (void)counts;
    return 0;
}

/* Its words are those of a suggestion, which must not make it one. */
static int resolve_plainly(void *state, const struct pcollect_spec *spec,
                           struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = state;
    (void)sink;
    return strncmp(spec->name, "acme.", 5) ? 0 : (host->fail)(host, -ENOENT, "what did you mean?");
}

static int resolve_suggesting(void *state, const struct pcollect_spec *spec,
                              struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = state;
    (void)sink;
    if (strncmp(spec->name, "acme.", 5) != 0)
        return PCOLLECT_NOT_MINE;
    const char *suggestion = strcmp(spec->name, "acme.tick") == 0 ? "acme.ticks" : "";
    return host->fail_suggesting(host, -ENOENT, suggestion, "no %s", "such name");
}

static int resolve_alias(void *state, const struct pcollect_spec *spec,
                         struct pcollect_event_sink *sink)
{
    const struct pcollect_host *host = state;
    return strcmp(spec->name, "acme.alias") ? 0 : host->resolve(host, "acme.tick", sink);
}

#define SOURCE(function)                                                                           \
    (&(const struct pcollect_source){sizeof(struct pcollect_source), .resolve = (function)})
#define PLUGIN(...)                                                                                \
    (&(const struct pcollect_plugin){PCOLLECT_ABI, sizeof(struct pcollect_plugin), __VA_ARGS__})

static const struct pcollect_output timed = {
    .size = sizeof(timed), .format = "timed", .open = open_output, .counts = ignore_counts};
static const struct pcollect_plugin *const plugins[] = {
    PLUGIN(.name = "timed", .output = &timed),
    PLUGIN(.name = "plain", .source = SOURCE(resolve_plainly)),
    PLUGIN(.name = "suggesting", .source = SOURCE(resolve_suggesting)),
    PLUGIN(.name = "alias", .source = SOURCE(resolve_alias)), NULL};

/* Makes the engine, or reloads the one that is there. */
static int configure(const char *text)
{
    const struct pcollect_options options = {.size = sizeof(options),
                                             .plugins = plugins,
                                             .plugin_directory = TEST_PLUGIN_DIRECTORY,
                                             .command = (const char *[]){"true", NULL}};
    struct pcollect_config *config;
    assert_int_equal(pcollect_config_new(&config, &error), 0);
    assert_int_equal(pcollect_config_parse(config, text, &error), 0);
    int result = engine ? pcollect_engine_reload(engine, config, &error)
                        : pcollect_engine_new(&engine, config, &options, &error);
    pcollect_config_free(config);
    return result;
}

static int start_engine(void **state)
{
    (void)state;
    return configure(TIMED_OUTPUT) ?: pcollect_engine_start(engine, &error) ?: pcollect_engine_dispatch(engine, 0, &error);
}

static int free_engine(void **state)
{
    (void)state;
    pcollect_engine_free(engine);
    engine = NULL;
    return 0;
}

struct counted_timer {
    struct pcollect_timer *timer;
    int firings;
    bool repeats;
};

static void count_firing(void *context)
{
    struct counted_timer *counted = context;
    counted->firings++;
    if (counted->repeats)
        output_host->set_timer(output_host, counted->timer, 1);
}

static void start_timer(struct counted_timer *counted, uint64_t due_ns)
{
    counted->timer = output_host->new_timer(output_host, count_firing, counted);
    assert_non_null(counted->timer);
    output_host->set_timer(output_host, counted->timer, due_ns);
}

static void dispatch_until_fired(const struct counted_timer *counted, int firings)
{
    while (counted->firings < firings)
        assert_int_equal(pcollect_engine_dispatch(engine, -1, &error), 0);
}

static void a_timer_fires_once_at_its_latest_setting(void **state)
{
    (void)state;
    const struct pcollect_host *host = output_host;
    struct counted_timer put_off = {0}, cancelled = {0}, freed = {0}, kept = {0}, hastened = {0};
    start_timer(&put_off, 1);
    host->set_timer(host, put_off.timer, AN_HOUR_AHEAD);
    start_timer(&cancelled, 1);
    host->set_timer(host, cancelled.timer, 0);
    start_timer(&freed, 1);
    start_timer(&kept, 1);
    host->free_timer(host, freed.timer);
    host->hasten_timer(host, kept.timer, AN_HOUR_AHEAD);
    start_timer(&hastened, AN_HOUR_AHEAD);
    uint64_t due_ns = pc_clock_ns(CLOCK_MONOTONIC) + 2 * PC_MILLISECOND;
    host->hasten_timer(host, hastened.timer, due_ns);
    dispatch_until_fired(&hastened, 1);
    assert_true(pc_clock_ns(CLOCK_MONOTONIC) >= due_ns);
    assert_int_equal(kept.firings, 1);
    assert_int_equal(put_off.firings + cancelled.firings + freed.firings, 0);
}

static void a_timer_that_sets_itself_fires_once_in_a_dispatch(void **state)
{
    (void)state;
    struct counted_timer counted = {.repeats = true};
    start_timer(&counted, 1);
    for (int i = 1; i <= 3; i++) {
        dispatch_until_fired(&counted, i);
        assert_int_equal(counted.firings, i);
    }
}

static void a_timer_ends_with_its_instance(void **state)
{
    (void)state;
    struct counted_timer left_behind = {0}, later = {0};
    const struct pcollect_host *first = output_host;
    start_timer(&left_behind, 1);
    assert_int_equal(configure(GROUP "[output b]\nformat = timed\n"), 0);
    assert_ptr_not_equal(output_host, first);
    start_timer(&later, 2);
    dispatch_until_fired(&later, 1);
    assert_int_equal(left_behind.firings, 0);
}

static void expect_failure(const char *config, const char *ending)
{
    assert_int_equal(configure(config), -EINVAL);
    if (!strstr(error.message, ending))
        fail_msg("no \"%s\" in \"%s\"", ending, error.message);
}

static void a_failure_with_a_suggestion_is_preferred(void **state)
{
    (void)state;
    expect_failure("[group g]\nevents = acme.tick", "no such name; did you mean 'acme.ticks'?");
    expect_failure("[group g]\nevents = acme.alias", "no such name; did you mean 'acme.ticks'?");
    expect_failure("[group g]\nevents = acme.other", "what did you mean?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_timer_fires_once_at_its_latest_setting, start_engine,
                                        free_engine),
        cmocka_unit_test_setup_teardown(a_timer_that_sets_itself_fires_once_in_a_dispatch,
                                        start_engine, free_engine),
        cmocka_unit_test_setup_teardown(a_timer_ends_with_its_instance, start_engine, free_engine),
        cmocka_unit_test_teardown(a_failure_with_a_suggestion_is_preferred, free_engine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
