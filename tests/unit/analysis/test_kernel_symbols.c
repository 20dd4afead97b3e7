#include "lib/analysis/elf/file.h"
#include "lib/analysis/profile/resolver.h"
#include "lib/files/path.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define BASE UINT64_C(0xffffffff81000000)

static const char list[] = "ffffffff81000000 T _text\n"
                           "ffffffff81000100 t alias\n"
                           "ffffffff81000100 T vfs_read\n"
                           "ffffffff81000200 T vfs_write\n"
                           "ffffffff82000000 D some_data\n"
                           "ffffffffc0001080 t second\t[snd_pcm]\n"
                           "ffffffffc0001000 t first\t[snd_pcm]\n";

struct fixture {
    struct pc_resolver resolver;
    char path[32];
    int fd;
};

static void start(struct fixture *fixture, const char *text)
{
    fixture->fd = memfd_create("kallsyms", MFD_CLOEXEC);
    assert_int_equal(pc_write_all(fixture->fd, text ?: "", strlen(text ?: "")), 0);
    snprintf(fixture->path, sizeof(fixture->path), "/proc/self/fd/%d", fixture->fd);
    pc_resolver_init(&fixture->resolver,
                     &(struct pc_symbol_sources){.kallsyms = text ? fixture->path : NULL,
                                                 .release = "0.1-elsewhere"});
}

static void end(struct fixture *fixture)
{
    pc_resolver_free(&fixture->resolver);
    close(fixture->fd);
}

static void map(struct fixture *fixture, const char *path, uint64_t start)
{
    struct pc_sideband record = {
        .kind = PC_SIDEBAND_MAP,
        .map = {.start = start, .length = 0x1000, .offset = start, .path = path, .kernel = true}};
    pc_resolver_apply(&fixture->resolver, &record);
}

static void expect(struct fixture *fixture, uint64_t address, const char *object, const char *name)
{
    struct pc_kernel *kernel = &fixture->resolver.kernel;
    struct pc_place place = pc_kernel_place(kernel, pc_space_find(kernel->space, address), address);
    const struct pc_frame *frame = fixture->resolver.binaries.frames.items[place.frame];
    assert_string_equal(frame->name, name);
    assert_string_equal(frame->binary->name, object);
}

static void modules_and_programs_have_their_own_names(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture, list);
    map(&fixture, "[kernel.kallsyms]_text", BASE);
    expect(&fixture, BASE + 0x1ff, "[kernel]", "vfs_read");
    expect(&fixture, BASE + 0x1000010, "[kernel]", "[kernel]+0xffffffff82000010");
    expect(&fixture, 0xffffffffc0001010, "[snd_pcm]", "first");
    map(&fixture, "/lib/modules/0.1/snd-pcm.ko.xz", 0xffffffffc0001000);
    expect(&fixture, 0xffffffffc0001090, "[snd_pcm]", "second");
    map(&fixture, "[gone]", 0xffffffffc0001000);
    expect(&fixture, 0xffffffffc0001090, "[gone]", "[gone]+0x90");

    struct pc_sideband program = {.kind = PC_SIDEBAND_SYMBOL,
                                  .symbol = {0xffffffffc0009000, 0x40, "bpf_prog_1_filter", false}};
    pc_resolver_apply(&fixture.resolver, &program);
    expect(&fixture, 0xffffffffc0009020, "[bpf]", "bpf_prog_1_filter");
    end(&fixture);
}

static void a_preamble_keeps_its_own_name(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture, "ffffffff81000000 T _text\nffffffff81000100 T __cfi_vfs_read\n"
                    "ffffffff81000110 T vfs_read\n");
    map(&fixture, "[kernel.kallsyms]_text", BASE);
    expect(&fixture, BASE + 0x108, "[kernel]", "__cfi_vfs_read");
    expect(&fixture, BASE + 0x110, "[kernel]", "vfs_read");
    end(&fixture);
}

static void a_list_from_a_32_bit_machine_may_come_through_windows(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture, "C1000000 T _text\r\n\r\nc1000100 W vfs_read\r\nf8001000 t last\t[snd]");
    map(&fixture, "[kernel.kallsyms]_text", 0xc1000000);
    expect(&fixture, 0xc1000110, "[kernel]", "vfs_read");
    expect(&fixture, 0xf8001010, "[snd]", "last");
    end(&fixture);
}

static void another_boot_is_shifted_back(void **state)
{
    (void)state;
    struct fixture fixture;
    start(&fixture, list);
    map(&fixture, "[kernel.kallsyms]_text", BASE + 0x200000);
    expect(&fixture, BASE + 0x200210, "[kernel]", "vfs_write");
    expect(&fixture, 0xffffffffc0001010, "[kernel]", "[kernel]+0xffffffffc0001010");
    end(&fixture);
}

static void without_the_right_list_there_are_addresses_and_a_notice(void **state)
{
    (void)state;
    const char *const cases[][2] = {{NULL, "another kernel (0.1-elsewhere)"},
                                    {"0000000000000000 T _text\n", "hides its addresses"}};
    for (size_t i = 0; i < PC_COUNT(cases); i++) {
        struct fixture fixture;
        start(&fixture, cases[i][0]);
        map(&fixture, "[kernel.kallsyms]_text", BASE);
        expect(&fixture, BASE + 0x210, "[kernel]", "[kernel]+0xffffffff81000210");
        assert_non_null(strstr(fixture.resolver.kernel.image->notice, cases[i][1]));
        end(&fixture);
    }
}

/* This program stands in for a vmlinux. */
__asm__(
    ".pushsection .text\n_text: .fill 16\n.type start_kernel, %function\nstart_kernel: .fill 16\n"
    ".size start_kernel, 16\n.popsection");

static void make_vmlinux(char *root, char boot[64], char image[96])
{
    assert_non_null(mkdtemp(root));
    snprintf(boot, 64, "%s/boot", root);
    snprintf(image, 96, "%s/vmlinux-0.1-elsewhere", boot);
    assert_int_equal(mkdir(boot, 0700) | symlink("/proc/self/exe", image), 0);
}

static void another_kernel_is_named_from_its_debug_file(void **state)
{
    (void)state;
    char root[] = "/tmp/pcollect-test-XXXXXX", boot[64], image[96];
    make_vmlinux(root, boot, image);
    struct pc_elf self;
    assert_int_equal(pc_elf_open(&self, "%s", image), 0);
    for (uint8_t changed = 0; changed < 2; changed++) {
        struct fixture fixture;
        start(&fixture, NULL);
        fixture.resolver.binaries.sources.symfs = root;
        fixture.resolver.kernel.build_id = self.build_id;
        fixture.resolver.kernel.build_id.bytes[0] ^= changed;
        map(&fixture, "[kernel.kallsyms]_text", BASE);
        expect(&fixture, BASE + 20, "[kernel]",
               changed ? "[kernel]+0xffffffff81000014" : "start_kernel");
        end(&fixture);
    }
    pc_elf_close(&self);
    assert_int_equal(unlink(image) | rmdir(boot) | rmdir(root), 0);
}

/* And this function for one of its kernel's. */
__attribute__((noinline)) static uint64_t line_of_its_code(void)
{
    return __LINE__;
}

static void the_kernel_has_the_lines_of_its_debug_file(void **state)
{
    (void)state;
    extern const char text_start[] __asm__("_text");
    char root[] = "/tmp/pcollect-test-XXXXXX", boot[64], image[96];
    struct pc_elf self;
    assert_int_equal(pc_elf_open(&self, "/proc/self/exe"), 0);

    pc_elf_close(&self);
    make_vmlinux(root, boot, image);
    struct fixture fixture;
    start(&fixture, NULL);
    fixture.resolver.details = PC_DETAIL_LINES;
    fixture.resolver.binaries.sources.symfs = root;
    fixture.resolver.kernel.build_id = self.build_id;
    map(&fixture, "[kernel.kallsyms]_text", BASE);
    uint64_t address = BASE + ((uintptr_t)line_of_its_code - (uintptr_t)text_start);
    expect(&fixture, address, "[kernel]", "line_of_its_code");
    pc_resolve(&fixture.resolver, pc_task_tree_thread(&fixture.resolver.tasks, 1, 1),
               &(struct pcollect_sample){.ip = address, .kernel = true}, PERF_RECORD_MISC_KERNEL,
               false);
    const struct pc_site *site = fixture.resolver.frames[0].site;
    assert_non_null(site);
    const struct pc_source_line *line =
        fixture.resolver.binaries.frames.items[site->levels[0].at_line]->line;
    assert_string_equal(line->file->name, "test_kernel_symbols.c");
    assert_in_range(line->number, line_of_its_code() - 2, line_of_its_code() + 1);
    end(&fixture);
    assert_int_equal(unlink(image) | rmdir(boot) | rmdir(root), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modules_and_programs_have_their_own_names),
        cmocka_unit_test(a_preamble_keeps_its_own_name),
        cmocka_unit_test(a_list_from_a_32_bit_machine_may_come_through_windows),
        cmocka_unit_test(another_boot_is_shifted_back),
        cmocka_unit_test(another_kernel_is_named_from_its_debug_file),
        cmocka_unit_test(the_kernel_has_the_lines_of_its_debug_file),
        cmocka_unit_test(without_the_right_list_there_are_addresses_and_a_notice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
