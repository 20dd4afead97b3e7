#include "lib/analysis/symbols/source.h"

#include "lib/analysis/elf/search.h"
#include "lib/analysis/symbols/locate.h"

static bool open_dwarf(struct pc_binaries *binaries, struct pc_binary *binary, struct pc_elf *file)
{
    const struct pc_dwarf_places places = {binaries->sources.symfs ?: "", binary->path,
                                           binaries->sources.debuginfod};
    pc_allocated(binaries, pc_dwarf_open(&binary->dwarf, file, &places) == 0);
    return binary->dwarf;
}

static void find_dwarf(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct pc_elf file = {0}, debug = {0};
    /* Its names may have come from elsewhere, so a missing file is no reason to say it has none. */
    const char *notice = binary->notice;
    binary->looked_for_dwarf = true;
    if (pc_locate_binary(binaries, binary, &file) && !open_dwarf(binaries, binary, &file) &&
        pc_locate_debug_file(binaries, binary, &file, &debug))
        open_dwarf(binaries, binary, &debug);
    binary->notice = notice;
    pc_elf_close(&debug);
    pc_elf_close(&file);
}

size_t pc_binary_source(struct pc_binaries *binaries, struct pc_binary *binary, uint64_t address,
                        bool with_lines, const struct pc_source_level **levels)
{
    enum pc_binary_kind kind = binary->identity->kind;
    if (!binary->looked_for_dwarf && !binary->notice &&
        (kind == PC_BINARY_FILE || kind == PC_BINARY_VDSO))
        find_dwarf(binaries, binary);
    int count = binary->dwarf ? pc_dwarf_lookup(binary->dwarf, address, with_lines, levels) : 0;
    return pc_allocated(binaries, count >= 0) ? (size_t)count : 0;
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
