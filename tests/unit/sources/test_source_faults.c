/* Fails each allocation, open and read of a plan and a listing in turn. The outcome must be an
 * error that does not blame the config, or the very same events. */
#include "lib/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

const struct pcollect_plugin *raw_entry(void), *sysfs_pmu_entry(void), *uncore_entry(void),
    *tracepoint_entry(void), *ftrace_entry(void), *metrics_entry(void);

static char root[] = "/tmp/pcollect-sources-XXXXXX";
static long calls_left = -1;

static bool fails(int code)
{
    if (calls_left < 0 || calls_left-- > 0)
        return false;
    errno = code;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names. */
#define WRAP(type, name, code, failure, parameters, arguments)                                     \
    type __real_##name parameters, __wrap_##name parameters;                                       \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails(code) ? (failure) : __real_##name arguments;                                  \
    }

typedef void *memory;
WRAP(memory, malloc, ENOMEM, NULL, (size_t size), (size))
WRAP(memory, calloc, ENOMEM, NULL, (size_t count, size_t size), (count, size))
WRAP(memory, realloc, ENOMEM, NULL, (void *old, size_t size), (old, size))
WRAP(int, openat64, EMFILE, -1, (int directory, const char *path, int flags, mode_t mode),
     (directory, path, flags, mode))
WRAP(ssize_t, read, EIO, -1, (int fd, void *data, size_t size), (fd, data, size))
/* NOLINTEND(bugprone-reserved-identifier) */

static const char config_text[] = "[group g]\n"
                                  "optional = yes\n"
                                  "events = cycles, r1a8, cpu_atom/mem-loads,ldlat=9/, msr:tsc,\n"
                                  "  c6-residency, imc_free_running/data_read/, sched:*, f, t\n"
                                  "metrics = ipc, topdown, read_bandwidth\n"
                                  "[metric a]\nexpr = b + retiring * cycles / #num_cores\n"
                                  "[metric b]\nexpr = slots@cpu_core / instructions\n"
                                  "[event t]\nspec = sched:wake\nfilter = pid == 1\n"
                                  "[event f]\nspec = ftrace:function\nfunctions = vfs_* !vfs_b\n";

static int make_tree(void **state)
{
    (void)state;
    char script[2048];
    snprintf(script, sizeof(script),
             "set -e; cd %s; '%s/unpack' '%s/machines/intel-hybrid.sysfs' .;"
             "mkdir -p none/sources kernel/tracing/events; cd kernel/tracing;"
             "printf 'vfs_a\\nvfs_b\\n' >available_filter_functions; cd events;"
             "mkdir -p ftrace/function sched/wake; echo 1 >ftrace/function/id; cd sched/wake;"
             "echo 2 >id; printf 'name: wake\\nID: 2\\nformat:\\n"
             "\\tfield:int pid;\\toffset:8;\\tsize:4;\\tsigned:1;\\n' >format",
             mkdtemp(root), TEST_FIXTURES, TEST_FIXTURES);
    return system(script);
}

static int remove_tree(void **state)
{
    (void)state;
    char script[64];
    snprintf(script, sizeof(script), "rm -r %s", root);
    return system(script);
}

/* With the failures held off, as the test's own allocations are not the subject. */
#define NOTE(text, ...)                                                                            \
    do {                                                                                           \
        long held = calls_left;                                                                    \
        calls_left = -1;                                                                           \
        pc_buffer_printf(text, __VA_ARGS__);                                                       \
        calls_left = held;                                                                         \
    } while (0)

static int note_listing(void *text, const char *plugin, const struct pcollect_listing *listing)
{
    NOTE(text, "%s %s %s %s\n", plugin, listing->spec, listing->unit ?: "", listing->fields ?: "");
    return 0;
}

static int plan_and_list(const struct pcollect_config *config, struct pc_buffer *text)
{
    const struct pcollect_plugin *plugins[] = {raw_entry(),
                                               sysfs_pmu_entry(),
                                               uncore_entry(),
                                               tracepoint_entry(),
                                               ftrace_entry(),
                                               metrics_entry(),
                                               NULL};
    char nowhere[sizeof(root) + sizeof("/none")];
    snprintf(nowhere, sizeof(nowhere), "%s/none", root);
    struct pcollect_options options = {.size = sizeof(options),
                                       .sysfs_root = root,
                                       .plugin_directory = nowhere,
                                       .plugins = plugins};
    struct pcollect_engine *engine = NULL;
    const struct pcollect_plan *plan = NULL;
    int result = pcollect_engine_new(&engine, config, &options, NULL)
                     ?: pcollect_engine_list(engine, "*[kn]*[en]", false, note_listing, text, NULL)
                     ?: pcollect_engine_check(engine, &plan, NULL);
    for (size_t i = 0; result == 0 && i < plan->event_count; i++) {
        const struct pcollect_planned_event *event = plan->events[i];
        assert_int_equal(event->status, PCOLLECT_STATUS_OK);
        NOTE(text, "%s %s %llx %llx %g %zu\n", event->name, event->pmu, event->attr->config,
             event->attr->config1, event->scale, event->cpu_count);
    }
    for (size_t i = 0; result == 0 && i < plan->metric_count; i++)
        NOTE(text, "%s %d %zu\n", plan->metrics[i]->name, plan->metrics[i]->status,
             plan->metrics[i]->event_count);
    pcollect_engine_free(engine);
    return result;
}

static void every_failure_is_an_error_or_changes_nothing(void **state)
{
    (void)state;
    struct pcollect_config *config;
    struct pc_buffer clean = {0}, text = {0};
    assert_int_equal(pcollect_config_new(&config, NULL), 0);
    assert_int_equal(pcollect_config_parse(config, config_text, NULL), 0);
    assert_int_equal(plan_and_list(config, &clean), 0);
    long turn = 0, errors = 0;
    for (bool struck = true; struck; turn++) {
        text.length = 0;
        calls_left = turn;
        int result = plan_and_list(config, &text);
        struck = calls_left < 0;
        calls_left = -1;
        errors += result < 0;
        assert_int_not_equal(result, -EINVAL);
        if (result == 0)
            assert_string_equal(pc_buffer_string(&text), pc_buffer_string(&clean));
    }
    assert_true(errors > 100);
    pc_buffer_free(&text);
    pc_buffer_free(&clean);
    pcollect_config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_failure_is_an_error_or_changes_nothing),
    };
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
