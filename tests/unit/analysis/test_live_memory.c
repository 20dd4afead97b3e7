/* What keeps the memory of a live profile bounded. */
#include "lib/analysis/profile/window.h"
#include "lib/recording/attr.h"

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

/* This program under another name, which can be taken away. */
struct program {
    char folder[32], path[64];
    struct pc_binaries binaries;
    struct pc_binary *binary;
};

static int set_up(void **state)
{
    static struct program program;
    char self[PATH_MAX] = {0};
    program = (struct program){.folder = "/tmp/pcollect-test-XXXXXX"};
    if (!mkdtemp(program.folder) || readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
        return -1;
    snprintf(program.path, sizeof(program.path), "%s/program", program.folder);
    program.binary = pc_binary_get(&program.binaries, &(struct pc_identity){0}, program.path);
    *state = &program;
    if (symlink(self, program.path) < 0)
        return -1;
    program.binary = pc_binary_load(&program.binaries, program.binary);
    return 0;
}

static int tear_down(void **state)
{
    struct program *program = *state;
    pc_binaries_free(&program->binaries);
    unlink(program->path);
    return rmdir(program->folder);
}

static uint64_t address_of(const struct program *program, const char *name)
{
    const struct pc_symbols *symbols = &program->binary->symbols;
    for (size_t i = 0; i < symbols->list.count; i++)
        if (strcmp(symbols->names.data + symbols->list.items[i].name, name) == 0)
            return symbols->list.items[i].start + 2;
    fail_msg("no symbol %s", name);
    return 0;
}

static const char *name_at(struct program *program, uint64_t address)
{
    struct pc_binaries *binaries = &program->binaries;
    uint32_t frame =
        pc_binary_place(binaries, pc_binary_load(binaries, program->binary), address).frame;
    return binaries->frames.items[frame]->name;
}

static void a_trimmed_program_is_read_again_only_for_a_new_function(void **state)
{
    struct program *program = *state;
    uint64_t first = address_of(program, "set_up"), second = address_of(program, "tear_down");
    assert_string_equal(name_at(program, first), "set_up");
    pc_binaries_trim(&program->binaries, 0, program->binaries.epoch);
    assert_true(program->binary->has_symbols); /* it is in use */
    pc_binaries_trim(&program->binaries, 0, UINT64_MAX);
    assert_string_equal(name_at(program, first), "set_up");
    assert_false(program->binary->has_symbols);
    assert_string_equal(name_at(program, second), "tear_down");

    pc_binaries_trim(&program->binaries, 0, UINT64_MAX);
    assert_int_equal(unlink(program->path), 0);
    assert_string_equal(name_at(program, first), "set_up");
    assert_string_equal(name_at(program, second), "tear_down");
    assert_string_equal(name_at(program, 1), "program+0x1");
}

static void forgotten_frames_are_made_again(void **state)
{
    struct program *program = *state;
    struct pc_binaries *binaries = &program->binaries;
    uint64_t address = address_of(program, "set_up");
    uint32_t mark = pc_bare_frame(binaries, "[unknown]");
    for (uint64_t turn = 0; turn < 100; turn++) {
        assert_string_equal(name_at(program, address), "set_up");
        name_at(program, UINT32_MAX + turn);
        if (turn % 2)
            pc_binaries_trim(binaries, 0, UINT64_MAX);
        pc_binaries_forget_frames(binaries);
    }
    assert_int_equal(binaries->frames.count, 4);
    assert_string_equal(binaries->frames.items[mark]->name, "[unknown]");
}

static void a_full_profile_keeps_its_totals(void **state)
{
    enum { DEPTH = 4000, SAMPLES = 3000 }; /* some 48 MB of distinct stacks */
    union pc_attr attr = {.fields.sample_period = 1};
    struct pcollect_capture_event event = {.name = "hits", .group = "g", .attr = &attr.fields};
    const struct pcollect_capture_event *events[] = {&event};
    struct pcollect_capture capture = {.events = events, .event_count = 1};
    struct pc_analysis analysis;
    struct pc_filter filter = {0};
    struct pc_kubelet kubelet = {0};
    (void)state;
    attr.fields.exclude_kernel = true;
    assert_int_equal(pc_analysis_init(&analysis, &(struct pc_symbol_sources){0}, &filter), 0);
    assert_int_equal(pc_analysis_describe(&analysis, &capture), 0);
    struct pc_resolver *resolver = &analysis.resolver;
    struct pc_window *window = pc_window_new(&analysis, &kubelet, 0);
    resolver->depth = DEPTH;
    for (size_t i = 0; i < DEPTH; i++)
        resolver->frames[i].place.frame = resolver->unknown_frame;
    for (size_t i = 1; i <= SAMPLES; i++) {
        resolver->frames[i].place.frame = resolver->guest_frame;
        pc_window_add(window, &(struct pc_share){&event, 1}, &(struct pc_thread){0}, "/a");
    }
    uint64_t samples = 0;
    for (size_t i = 0; i < window->profile.stacks.count; i++)
        samples += window->profile.stacks.items[i]->amount.samples;
    const struct pc_stack *last = window->profile.stacks.items[window->profile.stacks.count - 1];
    assert_int_equal(samples, SAMPLES);
    assert_in_range(window->shortened, 800, 1000);
    assert_int_equal(last->amount.samples, window->shortened);
    assert_string_equal(window->code.frames.items[last->frames[0]]->name, "[unknown]");
    assert_string_equal(window->code.frames.items[last->frames[1]]->name, "[truncated]");
    assert_string_equal(last->origin.cgroup, "/a");
    pc_window_free(window);
    pc_analysis_free(&analysis);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_trimmed_program_is_read_again_only_for_a_new_function,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(forgotten_frames_are_made_again, set_up, tear_down),
        cmocka_unit_test(a_full_profile_keeps_its_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
