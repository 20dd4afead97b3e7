#include "plugins/probe/uprobe_sites.h"

#include "plugins/probe/placing.h"
#include "plugins/probe/registers.h"
#include "plugins/probe/usdt.h"

#include <inttypes.h>
#include <stdlib.h>

/* The nearest address at or before `address` at which an instruction is known to start, or 0. */
static uint64_t known_start(const struct pc_code *code, uint64_t address)
{
    const struct pc_code_symbol *symbol = pc_code_symbol_before(code, address);
    uint64_t start = symbol ? symbol->address : 0, entry = code->file.header.e_entry;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(code->file.elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
            header.sh_addr <= address && header.sh_addr > start)
            start = header.sh_addr;
    return entry <= address && entry > start ? entry : start;
}

/* The kernel would write its breakpoint into the middle of an instruction as readily. */
static int check_boundary(struct pc_code *code, uint64_t address)
{
    const struct pcollect_host *host = code->host;
    unsigned machine = code->file.header.e_machine;
    uint64_t start = known_start(code, address);
    if (machine == EM_AARCH64 || machine == EM_PPC64 || machine == EM_LOONGARCH)
        return address % 4 ? host->fail(host, -ENOENT,
                                        "%#" PRIx64 " is not the start of an instruction", address)
                           : 0;
    if (start == address)
        return 0;
    int result = pc_code_list(code, start, address - start);
    if (result <= 0)
        return result
                   ?: host->fail(host, -ENOENT,
                                 "cannot tell whether an instruction starts at %#" PRIx64
                                 ", and a probe inside one would crash the program",
                                 address);
    const struct pc_instruction *last = &code->listing.items[code->listing.count - 1];
    if (last->address + last->length == address)
        return 0;
    return host->fail(host, -ENOENT,
                      "that is not the start of an instruction, and a probe there would crash the "
                      "program: the nearest start %" PRIu64 " bytes before and %" PRIu64 " after",
                      address - last->address, last->address + last->length - address);
}

/* A Go program may have functions of C too, whose names have no package. */
static bool is_go(const struct pc_code *code, const struct pc_code_symbol *symbol)
{
    enum pc_copy_kind kind;
    return code->has_go && (memchr(symbol->name, '.', pc_copy_stem(symbol->name, &kind)) ||
                            pc_after(symbol->name, "main."));
}

/* Go passes values on the stack in its assembly, which has ".abi0" in its name, and everywhere
 * before 1.17 on x86-64 and 1.18 on arm64. Those older programs have no such names. Nor has a
 * stripped one, but from 1.18 a flag in the build's description tells its age. */
static bool go_uses_registers(struct pc_code *code, const struct pc_code_symbol *function)
{
    enum { FLAGS_AT = 15, INLINE_STRINGS = 2 };
    GElf_Shdr header;
    Elf_Data *build =
        pc_elf_data(&code->file, pc_elf_section(&code->file, ".go.buildinfo", &header));
    bool is_new = build && build->d_buf && build->d_size > FLAGS_AT &&
                  ((const uint8_t *)build->d_buf)[FLAGS_AT] & INLINE_STRINGS;
    for (size_t i = 0; !is_new && i < code->symbols.count; i++)
        is_new = strstr(code->symbols.items[i].name, ".abi0") != NULL;
    return is_new && !strstr(function->name, ".abi0");
}

static int place_on_first_instructions(struct pc_placing *placing)
{
    int result = 0;
    for (size_t i = 0; result == 0 && i < placing->copies.count; i++) {
        const struct pc_code_symbol *symbol = placing->copies.items[i].symbol;
        result = pc_place_at(placing, symbol->address + symbol->local_entry);
    }
    return result;
}

static int place_on_function(struct pc_placing *placing, const struct pc_probe_spec *spec)
{
    const struct pc_copy *changed = NULL;
    for (size_t i = 0; i < placing->copies.count; i++) {
        const struct pc_copy *copy = &placing->copies.items[i];
        if (copy->kind == PC_COPY_CHANGED || copy->kind == PC_COPY_PART)
            changed = copy;
    }
    int result = spec->on_return    ? pc_place_on_returns(placing)
                 : spec->has_offset ? place_on_first_instructions(placing)
                                    : pc_place_on_calls(placing);
    if (result < 0)
        return result;
    pc_give_fields(placing->sites, placing->code->file.header.e_machine,
                   placing->is_go ? PC_CONVENTION_GO : PC_CONVENTION_C, spec->on_return);
    if (!placing->is_go && !placing->on_callers)
        pc_give_frame(placing->sites, placing->code->file.header.e_machine);
    if (placing->is_go && !go_uses_registers(placing->code, placing->copies.items[0].symbol)) {
        memset(placing->sites->types, 0, sizeof(placing->sites->types));
        placing->sites->why_no_fields = "this Go function has its values on the stack, as assembly "
                                        "has, and all code from before Go 1.17";
    }
    return changed ? pc_sites_drop_fields(placing->sites, changed->symbol->name) : 0;
}

static int place_inside(struct pc_placing *placing, uint64_t address)
{
    placing->sites->why_no_fields = "a function has its arguments only at its start";
    return pc_place_at(placing, address) ?: check_boundary(placing->code, address);
}

static int refuse_cold_return(const struct pc_placing *placing, const struct pc_probe_spec *spec,
                              const struct pc_code_symbol *symbol)
{
    enum pc_copy_kind kind;
    pc_copy_stem(symbol->name, &kind);
    if (kind != PC_COPY_COLD || placing->is_go || !spec->on_return)
        return 0;
    return placing->code->host->fail(placing->code->host, -ENOENT, PC_NO_COLD_RETURN, symbol->name);
}

static int place_on_address(struct pc_placing *placing, const struct pc_probe_spec *spec)
{
    const struct pcollect_host *host = placing->code->host;
    const struct pc_code_symbol *symbol = pc_code_symbol_before(placing->code, spec->offset);
    if (symbol && symbol->address == spec->offset) {
        placing->is_go = is_go(placing->code, symbol);
        placing->function = *symbol->name ? symbol->name : "the function there";
        return refuse_cold_return(placing, spec, symbol)
                   ?: PC_PUSH(&placing->copies, (struct pc_copy){symbol, PC_COPY_SAME})
                   ?: place_on_function(placing, spec);
    }
    if (spec->on_return)
        return host->fail(host, -ENOENT,
                          "that is not the start of a function that the file's symbols or unwind "
                          "tables know, and elsewhere a return probe would crash the program");
    return place_inside(placing, spec->offset);
}

/* An offset is one into the function itself. Its cold paths stay, for the sake of their returns. */
static void leave_out_copies(pc_copies *copies, bool keep_cold)
{
    size_t kept = 0;
    for (size_t i = 0; i < copies->count; i++)
        if (copies->items[i].kind == PC_COPY_SAME ||
            (keep_cold && copies->items[i].kind == PC_COPY_COLD))
            copies->items[kept++] = copies->items[i];
    copies->count = kept;
}

static int place_by_name(struct pc_placing *placing, const struct pc_probe_spec *spec)
{
    const struct pc_code *code = placing->code;
    const struct pcollect_host *host = code->host;
    if (spec->on_return && spec->offset)
        return host->fail(host, -EINVAL, "a return probe takes no offset");
    int result = pc_find_copies(code, spec->function, &placing->copies);
    if (result < 0)
        return result;
    const char *first = placing->copies.items[0].symbol->name;
    if (spec->has_offset)
        leave_out_copies(&placing->copies, spec->on_return);
    const struct pc_code_symbol *symbol = NULL;
    for (size_t i = 0; i < placing->copies.count; i++) {
        if (placing->copies.items[i].kind != PC_COPY_COLD)
            symbol = placing->copies.items[i].symbol;
        if (symbol && symbol->indirect)
            return host->fail(host, -ENOENT,
                              "'%s' only picks one of several versions when the program loads, so "
                              "a probe there would miss the calls: name the version that this CPU "
                              "uses",
                              spec->function);
    }
    if (!symbol)
        return host->fail_suggesting(host, -ENOENT, first, "%s has only pieces and copies of '%s'",
                                     code->path, spec->function);
    placing->is_go = is_go(code, symbol);
    if (!spec->offset)
        return refuse_cold_return(placing, spec, symbol) ?: place_on_function(placing, spec);
    if (placing->copies.count > 1)
        return host->fail(host, -ENOENT, "%s has several functions '%s': give the address of one",
                          code->path, spec->function);
    if (symbol->size && spec->offset >= symbol->size)
        return host->fail(host, -ENOENT, "'%s' is only %" PRIu64 " bytes long", spec->function,
                          symbol->size);
    return place_inside(placing, symbol->address + spec->offset);
}

/* For code that has no name, `report` prints the file's name and the address. */
static bool is_address(const struct pc_code *code, const struct pc_probe_spec *spec, int fd)
{
    char real[PATH_MAX];
    if (!spec->function)
        return true;
    pc_real_path(fd, real);
    bool names_file = spec->offset && strcmp(spec->function, basename(real)) == 0;
    for (size_t i = 0; names_file && i < code->symbols.count; i++)
        names_file = strcmp(code->symbols.items[i].name, spec->function) != 0;
    return names_file;
}

int pc_find_file_sites(const struct pcollect_host *host, const struct pc_probe_spec *spec,
                       const struct pc_probe_file *file, int fd, struct pc_probe_sites *sites)
{
    struct pc_code code;
    struct pc_placing placing = {.code = &code, .function = spec->function, .sites = sites};
    int result = pc_code_open(&code, host, file, fd);
    if (result == 0 && spec->kind == PC_USDT)
        result = pc_usdt_find_sites(&code, spec->function, sites);
    else if (result == 0)
        result =
            pc_code_read_symbols(&code, file, fd,
                                 !spec->function || spec->offset || pc_is_stub(spec->function))
                ?: (is_address(&code, spec, fd) ? place_on_address : place_by_name)(&placing, spec);
    if (pc_elf_error(&code.file))
        result = pc_fail_to_read(host, pc_elf_error(&code.file), file->path);
    else if (result == 0 && !sites->list.count)
        result =
            host->fail(host, -ENOENT, "%s has no code that is entered by that name", file->path);
    free(placing.copies.items);
    pc_code_close(&code);
    return result;
}

int pc_list_static_probes(const struct pcollect_host *host, const char *name,
                          const struct pc_probe_file *file, int fd, struct pcollect_list_sink *sink)
{
    struct pc_code code;
    int result = pc_code_open(&code, host, file, fd) ?: pc_usdt_list(&code, name, sink);
    pc_code_close(&code);
    return result;
}
