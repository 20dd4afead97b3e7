/* The input is a file that names code, which any user can put in front of root's `top`: an ELF
 * file, a JIT's map or a kernel's symbol list. */
#include "lib/analysis/symbols/kallsyms.h"
#include "lib/analysis/symbols/site.h"
#include "lib/analysis/symbols/unwind.h"
#include "tests/fuzz/harness.h"

#include <elf.h>
#include <string.h>

enum { MOST_SYMBOLS = 64, STACK_START = 0x7000, STACK_WORDS = 32 };

/* NOLINTBEGIN: the sanitizers choose this name */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

/* libelf asks for as much as a damaged header claims, and copes if it gets none. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=64";
}
/* NOLINTEND */

static void unwind_from(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address)
{
    uint64_t words[STACK_WORDS + PC_UNWIND_REGISTERS];
    for (size_t i = 0; i < PC_COUNT(words); i++)
        words[i] = STACK_START + 8 * (i % STACK_WORDS);
    struct pc_unwinder unwinder;
    REQUIRE(pc_unwind_start(&unwinder, pc_unwind_machine("x86_64"), UINT64_MAX, words, words,
                            STACK_WORDS * sizeof(*words)));
    unwinder.code = &(struct pc_space){0};
    pc_unwind_step(&unwinder, binaries, &(struct pc_frame){.name = "@plt", .binary = binary},
                   address);
}

static void name_everything(struct pc_binaries *binaries, struct pc_binary *binary)
{
    for (size_t i = 0; i < binary->symbols.list.count && i < MOST_SYMBOLS; i++) {
        const struct pc_symbol *symbol = &binary->symbols.list.items[i];
        REQUIRE(i == 0 || symbol[-1].start <= symbol->start);
        uint64_t middle = symbol->start + symbol->size / 2;
        uint32_t frame = pc_binary_place(binaries, binary, middle).frame;
        REQUIRE(!strpbrk(binaries->frames.items[frame]->name, "\033\n"));
        unwind_from(binaries, binary, middle);
        const struct pc_site *site =
            pc_site_get(binaries, frame, middle, PC_DETAIL_INLINED | PC_DETAIL_LINES);
        for (size_t level = 0; site && level < site->count; level++) {
            const struct pc_frame *inner = binaries->frames.items[site->levels[level].at_line];
            REQUIRE(!strpbrk(inner->name, "\033\n"));
            REQUIRE(!inner->line || !strpbrk(inner->line->file->path, "\033\n"));
        }
    }
}

/* Half of the inputs are read as an agent reads them, with a limit that some will pass. */
static void load_as(struct pc_identity identity, const char *name, const uint8_t *data, size_t size)
{
    struct pc_binaries binaries = {
        .sources = {.symfs = fuzz_directory(), .most_symbol_bytes = size % 2 ? size : 0}};
    fuzz_put_file(name + 1, data, size);
    name_everything(&binaries,
                    pc_binary_load(&binaries, pc_binary_get(&binaries, &identity, name)));
    REQUIRE(!binaries.out_of_memory);
    pc_binaries_free(&binaries);
}

static void load_as_kernel_list(const char *path)
{
    struct pc_kallsyms list = {0};
    pc_kallsyms_start(&list, path, false);
    pc_kallsyms_wait(&list);
    REQUIRE(list.error == 0);
    for (size_t i = 0; i < list.core.list.count; i++)
        free(pc_symbol_readable_name(&list.core, &list.core.list.items[i]));
    pc_kallsyms_free(&list);
}

static void place_probe(const char *kind, const char *path, const char *place)
{
    struct pcollect_options options = {.size = sizeof(options),
                                       .sysfs_root = fuzz_directory(),
                                       .plugin_directory = TEST_PLUGIN_DIRECTORY};
    struct pc_buffer spec = {0};
    struct pcollect_error error = {0};
    struct pcollect_config *config;
    struct pcollect_engine *engine = NULL;
    const struct pcollect_plan *plan;
    pc_buffer_printf(&spec, "%s:%s:%s", kind, path, place);
    REQUIRE(pcollect_config_new(&config, NULL) == 0);
    REQUIRE(pcollect_config_add_events(config, "g", pc_buffer_string(&spec), NULL, NULL, NULL) ==
            0);
    int result = pcollect_engine_new(&engine, config, &options, &error)
                     ?: pcollect_engine_check(engine, &plan, &error);
    REQUIRE(result == 0 || error.message[0]);
    pcollect_engine_free(engine);
    pcollect_config_free(config);
    pc_buffer_free(&spec);
}

static void make_machine(void)
{
    static bool made;
    if (made)
        return;
    fuzz_keep_plugins_loaded();
    fuzz_put_file("devices/system/cpu/online", "0", 1);
    fuzz_put_file("bus/event_source/devices/uprobe/type", "7", 1);
    made = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < SELFMAG)
        return 0;
    make_machine();
    if (memcmp(data, ELFMAG, SELFMAG) == 0) {
        load_as((struct pc_identity){.kind = PC_BINARY_FILE}, "/program", data, size);
        const char *path = fuzz_put_file("program", data, size);
        place_probe("uprobe", path, "start+1");
        place_probe("uprobe", path, "start");
        place_probe("uretprobe", path, "start");
        place_probe("usdt", path, "shop:sale");
    } else {
        load_as((struct pc_identity){.kind = PC_BINARY_JIT, .jit_pid = 1}, "/tmp/perf-1.map", data,
                size);
        load_as_kernel_list(fuzz_put_file("kallsyms", data, size));
    }
    return 0;
}
