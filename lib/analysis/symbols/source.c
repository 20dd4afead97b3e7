#include "lib/analysis/symbols/source.h"

#include "lib/analysis/elf/search.h"
#include "lib/analysis/symbols/locate.h"
#include "lib/analysis/symbols/stored_lines.h"

static bool open_dwarf(struct pc_binaries *binaries, struct pc_binary *binary, struct pc_elf *file)
{
    const struct pc_dwarf_places places = {binaries->sources.symfs ?: "", binary->path,
                                           binaries->sources.debuginfod};
    pc_allocated(binaries, pc_dwarf_open(&binary->dwarf, file, &places) == 0);
    return binary->dwarf;
}

/* Its names may have come from the recording, so a missing file is no reason to say it has none. */
static bool locate_quietly(struct pc_binaries *binaries, struct pc_binary *binary,
                           struct pc_elf *file)
{
    const char *notice = binary->notice;
    bool found = pc_locate_binary(binaries, binary, file);
    binary->notice = notice;
    return found;
}

static void find_dwarf(struct pc_binaries *binaries, struct pc_binary *binary)
{
    const struct pc_build_id *id = &binary->identity->build_id;
    struct pc_elf file = {0}, debug = {0};
    binary->looked_for_dwarf = true;
    if (locate_quietly(binaries, binary, &file))
        open_dwarf(binaries, binary, &file);
    else /* The recorded id is enough to find a debug file. */
        file = (struct pc_elf){.build_id = *id, .whole_id = id->bytes, .whole_id_size = id->size};
    if (!binary->dwarf && pc_locate_debug_file(binaries, binary, &file, &debug))
        open_dwarf(binaries, binary, &debug);
    pc_elf_close(&debug);
    pc_elf_close(&file);
}

size_t pc_binary_source(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address,
                        bool with_lines, const struct pc_source_level **levels)
{
    enum pc_binary_kind kind = binary->identity->kind;
    int count = pc_stored_find_lines(binary, address, with_lines, levels);
    if (count == -ENOENT) {
        /* Without its segments, the address is only an offset in the file. */
        if (!binary->looked_for_dwarf && binary->segments.count &&
            (kind == PC_BINARY_FILE || kind == PC_BINARY_VDSO))
            find_dwarf(binaries, binary);
        count = binary->dwarf ? pc_dwarf_lookup(binary->dwarf, address, with_lines, levels) : 0;
    }
    return pc_allocated(binaries, count >= 0) ? (size_t)count : 0;
}

bool pc_binary_has_no_source(const struct pc_binary *binary)
{
    return binary->looked_for_dwarf && !binary->dwarf && !pc_stored_has_lines(binary);
}

bool pc_binary_borrow_dwarf(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (binary->looked_for_dwarf && !binary->dwarf)
        return false;
    if (binary->borrowing != PC_DWARF_RESTING)
        return binary->dwarf && binary->borrowing == PC_DWARF_BORROWED;
    struct pc_elf file = {0};
    bool ready = binary->dwarf && pc_dwarf_resume(binary->dwarf, NULL);
    if (!ready && locate_quietly(binaries, binary, &file)) {
        binary->looked_for_dwarf = true;
        ready = binary->dwarf ? pc_dwarf_resume(binary->dwarf, &file)
                              : open_dwarf(binaries, binary, &file);
    }
    pc_elf_close(&file);
    binary->borrowing = ready ? PC_DWARF_BORROWED : PC_DWARF_OUT_OF_REACH;
    return ready;
}

void pc_binaries_return_dwarf(struct pc_binaries *binaries)
{
    for (size_t i = 0; i < binaries->list.count; i++) {
        struct pc_binary *binary = binaries->list.items[i];
        if (binary->dwarf && binary->borrowing == PC_DWARF_BORROWED)
            pc_dwarf_suspend(binary->dwarf);
        binary->borrowing = PC_DWARF_RESTING;
    }
}

bool pc_kernel_has_source(struct pc_kernel *kernel)
{
    struct pc_binary *image = kernel->image;
    if (image->looked_for_dwarf || !kernel->anchor)
        return image->dwarf;
    image->looked_for_dwarf = true;
    struct pc_elf file = {0};
    uint64_t anchor;
    if (pc_locate_vmlinux(kernel->binaries, &kernel->build_id, &file) &&
        pc_elf_symbol_address(&file, kernel->anchor_is_stext ? "_stext" : "_text", &anchor) &&
        open_dwarf(kernel->binaries, image, &file))
        image->source_shift = anchor - kernel->anchor;
    pc_allocated(kernel->binaries, !file.out_of_memory);
    pc_elf_close(&file);
    return image->dwarf;
}

const char *pc_binary_source_problem(const struct pc_binary *binary)
{
    return binary->dwarf ? pc_dwarf_shortcoming(binary->dwarf) : NULL;
}
