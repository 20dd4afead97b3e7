/* Fails each request for memory in turn. It does so above the arenas, whose blocks would hide most
 * requests from a test that fails malloc. */
#include "lib/config/settings.h"
#include "tests/unit/config/checks.h"

static long requests_left = -1;

static bool granted(void)
{
    return requests_left-- != 0;
}

/* The linker's --wrap gives these symbols their names. */
#define FAILING(type, name, failure, parameters, ...)                                              \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type wrap_##name parameters __asm__("__wrap_" #name);                                          \
    type wrap_##name parameters                                                                    \
    {                                                                                              \
        return granted() ? real_##name(__VA_ARGS__) : (failure);                                   \
    }

FAILING(void *, pc_arena_alloc, NULL, (void *arena, size_t count, size_t size), arena, count, size)
FAILING(void *, pc_arena_copy, NULL, (void *arena, void *data, size_t size), arena, data, size)
FAILING(char *, pc_arena_strdup, NULL, (void *arena, char *text), arena, text)
FAILING(char *, pc_arena_strndup, NULL, (void *arena, char *text, size_t n), arena, text, n)
FAILING(int, pc_map_put, -ENOMEM, (void *map, void *key, size_t n, void *value), map, key, n, value)
FAILING(int, pc_vector_reserve, -ENOMEM, (void *items, size_t *room, size_t wanted, size_t size),
        items, room, wanted, size)

static const char *lookup(void *context, const char *name)
{
    (void)context;
    return name;
}

static int use_every_key(struct pcollect_error *error)
{
    struct pcollect_config *config;
    struct pc_settings settings = {0};
    char *text = NULL;
    assert_int_equal(pcollect_config_new(&config, NULL), 0);
    pcollect_config_set_variables(config, lookup, NULL);
    int result = pcollect_config_load(config, TEST_FIXTURES "/../fuzz/corpus/config/every-key.ini", error)
                     ?: pcollect_config_add_events(config, "io", "s:e,s:f", "x", NULL, error)
                     ?: pcollect_config_set(config, "group io", "events", "s:e", NULL, error)
                     ?: pcollect_config_print(config, &text, error)
                     ?: pc_settings_compile(&settings, config, false, error);
    free(text);
    pc_settings_free(&settings);
    pcollect_config_free(config);
    return result;
}

TEST(no_failure_goes_unnoticed)
{
    assert_int_equal(use_every_key(NULL), 0);
    long requests = -1 - requests_left;
    assert_true(requests > 200);
    for (long i = 0; i < requests; i++) {
        struct pcollect_error error = {0};
        requests_left = i;
        int result = use_every_key(&error);
        if (result != -ENOMEM || error.code != -ENOMEM)
            fail_msg("request %ld of %ld gave %d: %s", i, requests, result, error.message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_failure_goes_unnoticed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
