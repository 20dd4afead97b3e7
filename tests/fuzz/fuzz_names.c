/* The input is a source of names, told by its first byte: Go's table, MiniDebugInfo, a jitdump
 * file, or the entries of a recording's note. */
#include "lib/analysis/symbols/go.h"
#include "lib/analysis/symbols/jitdump.h"
#include "lib/analysis/symbols/mini_debug.h"
#include "lib/analysis/symbols/stored.h"
#include "lib/analysis/symbols/unwind.h"
#include "tests/fuzz/harness.h"

#include <fcntl.h>
#include <unistd.h>

enum { MOST_LOOKUPS = 64, STACK_START = 0x7000, STACK_WORDS = 64 };

static void check_table(struct pc_symbols *table)
{
    pc_symbols_sort(table);
    for (size_t i = 0; i < table->list.count && i < MOST_LOOKUPS; i++) {
        REQUIRE(i == 0 || table->list.items[i - 1].start <= table->list.items[i].start);
        free(pc_symbol_readable_name(table, &table->list.items[i]));
    }
    pc_symbols_free(table);
}

/* In two parts, as when the runtime is still writing. */
static void read_as_jitdump(const uint8_t *data, size_t size)
{
    struct pc_jitdump dump = {0};
    struct pc_placed_code code;
    for (size_t part = 2; part > 0; part--) {
        int fd = open(fuzz_put_file("jit-1.dump", data, size / part), O_RDONLY | O_CLOEXEC);
        pc_jitdump_read(&dump, fd);
        close(fd);
    }
    for (size_t i = 0; i < dump.functions.count && i < MOST_LOOKUPS; i++) {
        const struct pc_dumped_function *function = &dump.functions.items[i];
        if (pc_jitdump_find(&dump, function->start, function->time_ns, &code))
            REQUIRE(function->start - code.start < code.size && strlen(code.name) < size);
    }
    pc_jitdump_free(&dump);
}

static void look_up(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address)
{
    uint64_t words[STACK_WORDS];
    struct pc_unwinder unwinder;
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = STACK_START + 8 * i;
    uint32_t frame = pc_binary_place(binaries, binary, address).frame;
    REQUIRE(!strpbrk(binaries->frames.items[frame]->name, "\033\n"));
    REQUIRE(pc_unwind_start(&unwinder, pc_unwind_machine("x86_64"), UINT32_MAX, words, words,
                            sizeof(words)));
    unwinder.code = &(struct pc_space){0};
    pc_unwind_step(&unwinder, binaries, &(struct pc_frame){.name = "", .binary = binary}, address);
}

static void read_as_note(const uint8_t *data, size_t size)
{
    struct pc_binaries binaries = {.sources.symfs = fuzz_directory()};
    struct pc_names names = {
        .path = "/gone", .next = (const char *)data, .end = (const char *)data + size};
    struct pc_names walk = names;
    struct pc_names_entry entry;
    pc_stored_take(&binaries, &names);
    struct pc_binary *binary = pc_binary_load(&binaries, binaries.list.items[0]);
    for (size_t i = 0; i < MOST_LOOKUPS && pc_names_next(&walk, &entry); i++) {
        uint64_t address = 0;
        memcpy(&address, entry.data, entry.size < sizeof(address) ? entry.size : sizeof(address));
        look_up(&binaries, binary, address);
    }
    REQUIRE(!binaries.out_of_memory);
    pc_binaries_free(&binaries);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pc_symbols table = {0};
    if (!size--)
        return 0;
    uint8_t kind = *data++;
    if (kind == 'g')
        pc_go_add_functions(data, size, 0x1000, &table);
    else if (kind == 'x')
        pc_mini_debug_info_add(data, size, &table);
    else if (kind == 'j')
        read_as_jitdump(data, size);
    else
        read_as_note(data, size);
    check_table(&table);
    return 0;
}
