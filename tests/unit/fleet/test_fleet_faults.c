/* Fails each allocation and each new descriptor of the fleet's outputs in turn. */
#include "tests/unit/fleet/made_counts.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pcollect/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct pcollect_plugin *prometheus_entry(void), *remote_write_entry(void), *otlp_entry(void);

static long calls_left = -1;
static char directory[] = "/tmp/pcollect-fleet-XXXXXX", path[64], port[8], url[64];

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names. */
#define FAIL_IN_TURN(type, name, failure, parameters, ...)                                         \
    type __real_##name parameters, __wrap_##name parameters;                                       \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return calls_left-- == 0 ? (errno = ENOMEM, failure) : __real_##name(__VA_ARGS__);         \
    }

typedef void *memory;
FAIL_IN_TURN(memory, malloc, NULL, (size_t size), size)
FAIL_IN_TURN(memory, calloc, NULL, (size_t count, size_t size), count, size)
FAIL_IN_TURN(memory, reallocarray, NULL, (void *old, size_t count, size_t size), old, count, size)
FAIL_IN_TURN(memory, strdup, NULL, (const char *text), text)
FAIL_IN_TURN(int, socket, -1, (int family, int type, int protocol), family, type, protocol)
FAIL_IN_TURN(int, epoll_create1, -1, (int flags), flags)

static int libcurl_starts;
int __real_curl_global_init(long flags), __wrap_curl_global_init(long flags);
int __wrap_curl_global_init(long flags)
{
    libcurl_starts++;
    return __real_curl_global_init(flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static const char *option(const struct pcollect_host *host, const char *name)
{
    (void)host;
    return !strcmp(name, "path")     ? path
           : !strcmp(name, "listen") ? port
           : !strcmp(name, "url")    ? url
                                     : NULL;
}

static uint64_t option_number(const struct pcollect_host *host, const char *name)
{
    (void)host;
    return strcmp(name, "buckets") == 0 ? 1 : 1000000;
}

static void ignore_log(const struct pcollect_host *host, enum pcollect_log_level level,
                       const char *format, ...)
{
    (void)host, (void)level, (void)format;
}

static int fail_with(const struct pcollect_host *host, int code, const char *format, ...)
{
    (void)host, (void)format;
    return code;
}

static int watch(const struct pcollect_host *host, int fd, uint32_t events,
                 pcollect_ready_fn *ready, void *context)
{
    (void)host, (void)fd, (void)events, (void)ready, (void)context;
    return calls_left-- == 0 ? -ENOMEM : 0;
}

static void unwatch(const struct pcollect_host *host, int fd)
{
    (void)host, (void)fd;
}

static int live_timers;

static struct pcollect_timer *new_timer(const struct pcollect_host *host,
                                        void (*fire)(void *context), void *context)
{
    (void)host, (void)fire;
    if (calls_left-- == 0)
        return NULL;
    live_timers++;
    return context; /* any pointer will do: it never fires */
}

static void free_timer(const struct pcollect_host *host, struct pcollect_timer *timer)
{
    (void)host;
    live_timers -= timer != NULL;
}

static void hasten_timer(const struct pcollect_host *host, struct pcollect_timer *timer,
                         uint64_t due_ns)
{
    (void)host, (void)due_ns;
    assert_non_null(timer);
}

static const struct pcollect_health *health(const struct pcollect_host *host)
{
    static const struct pcollect_health none;
    (void)host;
    return &none;
}

static struct pcollect_http_server *http_servers;

static const struct pcollect_host host = {.http_servers = &http_servers,
                                          .log = ignore_log,
                                          .fail = fail_with,
                                          .option = option,
                                          .option_number = option_number,
                                          .watch = watch,
                                          .unwatch = unwatch,
                                          .health = health,
                                          .version = "0.0.0",
                                          .new_timer = new_timer,
                                          .free_timer = free_timer,
                                          .hasten_timer = hasten_timer};

/* Runs through a change of layout and a reload. Returns the first failure before closing. */
static int run_output(const struct pcollect_output *output)
{
    static const struct pcollect_quantity waits = {"waits", "ns", .scale = 1,
                                                   .flags = PCOLLECT_QUANTITY_HISTOGRAM};
    const struct pcollect_quantity *quantities[] = {&cycles, &waits};
    const struct pcollect_group *group =
        &(struct pcollect_group){.name = "g", .quantities = quantities, .quantity_count = 2};
    const struct pcollect_run run = {.groups = &group,
                                     .group_count = 1,
                                     .labels = &(struct pcollect_label){"rack", "\xff"},
                                     .label_count = 1};
    const struct pcollect_reading readings[] = {
        {&cycles, &cpus[0], .total_count = 1},
        {&waits, .scope = &cpus[0]},
        {&cycles, &cpus[1], .status = PCOLLECT_STATUS_SCALED}};
    void *state = NULL, *next = NULL;
    int result = output->check(&host, &run) ?: output->open(&host, NULL, &state);
    if (result < 0)
        return result;
    result = output->configure(state, &run);
    for (size_t layout = 2; result == 0 && layout > 0; layout--) {
        struct pcollect_counts counts = made_counts(readings, layout + 1, layout);
        counts.time_ns = (9 - layout) * UINT64_C(1000000000);
        result = output->counts(state, &counts);
    }
    if (result == 0 && (result = output->reopen(&host, NULL, state, &next)) == 0) {
        output->close(state);
        result = output->configure(state = next, &run);
    }
    output->close(state);
    return result;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 64; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void every_failure_is_clean(void **state)
{
    const struct pcollect_output *output = *state;
    int descriptors = open_descriptors(), failures = 0, result;
    long turn = 0;
    do {
        calls_left = turn++;
        result = run_output(output);
        assert_int_not_equal(result, -EINVAL);
        assert_int_equal(open_descriptors(), descriptors);
        assert_int_equal(live_timers, 0);
        assert_null(http_servers);
        failures += result < 0;
    } while (calls_left < 0);
    calls_left = -1;
    assert_int_equal(result, 0);
    assert_true(failures > 20);
}

static void libcurl_is_started_once(void **state)
{
    (void)state;
    for (int i = 0; i < 2; i++)
        assert_int_equal(run_output(otlp_entry()->output), 0);
    assert_int_equal(libcurl_starts, 1);
}

/* The bound socket keeps others off the port. */
static int reserve_port(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof(address);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (void *)&address, size) < 0 || getsockname(fd, (void *)&address, &size) < 0)
        abort();
    return ntohs(address.sin_port);
}

int main(void)
{
    snprintf(path, sizeof(path), "%s/a.prom", mkdtemp(directory));
    snprintf(port, sizeof(port), "%d", reserve_port());
    snprintf(url, sizeof(url), "http://127.0.0.1:%s/", port);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(every_failure_is_clean, (void *)prometheus_entry()->output),
        cmocka_unit_test_prestate(every_failure_is_clean, (void *)remote_write_entry()->output),
        cmocka_unit_test_prestate(every_failure_is_clean, (void *)otlp_entry()->output),
        cmocka_unit_test(libcurl_is_started_once)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return rmdir(directory) < 0 || failed;
}
