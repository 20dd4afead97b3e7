#include "plugins/probe/usdt.h"

#include "lib/base/map.h"
#include "lib/base/suggest.h"
#include "plugins/probe/operands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { NOTE_TYPE = 3, LONGEST_NAME = 512, LONGEST_OPERAND = 128 };

/* One site. */
struct note {
    uint64_t address, semaphore;
    char name[LONGEST_NAME]; /* PROVIDER:NAME */
    const char *arguments;
};

struct walk {
    struct pc_code *code;
    Elf_Data *data;
    size_t next;
    uint64_t base; /* the address that the notes' own base has come to have, or 0 */
};

static struct walk start_walk(struct pc_code *code)
{
    GElf_Shdr header;
    struct walk walk = {.code = code};
    if (pc_elf_section(&code->file, ".stapsdt.base", &header))
        walk.base = header.sh_addr;
    walk.data = pc_elf_data(&code->file, pc_elf_section(&code->file, ".note.stapsdt", &header));
    return walk;
}

/* Three addresses, and then three strings. */
static bool read_note(const struct walk *walk, const char *at, size_t size, struct note *note)
{
    bool wide = gelf_getclass(walk->code->file.elf) == ELFCLASS64;
    uint64_t addresses[3];
    uint32_t narrow[3];
    const char *texts[3], *end = at + size;
    size_t length = wide ? sizeof(addresses) : sizeof(narrow);
    if (size < length)
        return false;
    memcpy(wide ? (void *)addresses : narrow, at, length);
    at += length;
    for (size_t i = 0; i < 3; i++) {
        addresses[i] = wide ? addresses[i] : narrow[i];
        texts[i] = at;
        if (!(at = memchr(at, '\0', (size_t)(end - at))))
            return false;
        at++;
    }
    uint64_t moved = walk->base && addresses[1] ? walk->base - addresses[1] : 0;
    note->address = addresses[0] + moved;
    note->semaphore = addresses[2] ? addresses[2] + moved : 0;
    note->arguments = texts[2];
    return snprintf(note->name, sizeof(note->name), "%s:%s", texts[0], texts[1]) < LONGEST_NAME;
}

static bool next_note(struct walk *walk, struct note *note)
{
    GElf_Nhdr header;
    size_t owner, content;
    while (walk->data && walk->data->d_buf &&
           (walk->next = gelf_getnote(walk->data, walk->next, &header, &owner, &content))) {
        const char *bytes = walk->data->d_buf;
        if (header.n_type == NOTE_TYPE && header.n_namesz == sizeof("stapsdt") &&
            memcmp(bytes + owner, "stapsdt", sizeof("stapsdt")) == 0 &&
            read_note(walk, bytes + content, header.n_descsz, note))
            return true;
    }
    return false;
}

/* Arguments are parted by spaces, but arm64's "[sp, 8]" has one within. */
static bool next_operand(const char **rest, char operand[LONGEST_OPERAND])
{
    const char *start = *rest + strspn(*rest, " "), *end = start + strcspn(start, " [");
    if (*end == '[')
        end += strcspn(end, "]");
    end += strcspn(end, " ");
    snprintf(operand, LONGEST_OPERAND, "%.*s",
             (int)(end - start < LONGEST_OPERAND ? end - start : 0), start);
    *rest = end;
    return end > start;
}

struct gathering {
    struct pc_code *code;
    struct pc_probe_sites *sites;
    bool fixed[PC_MOST_ARGUMENTS]; /* its type comes from a site where it is no constant */
    bool lost[PC_MOST_ARGUMENTS];  /* some site has it where tracefs cannot fetch it */
    int64_t least[PC_MOST_ARGUMENTS], most[PC_MOST_ARGUMENTS]; /* of its constants, and 0 */
};

/* A note gives only a name, and static variables of several source files may share that. */
static bool find_only_symbol(struct pc_elf *file, const char *name, uint64_t *address)
{
    struct pc_elf_symbols walk;
    bool found = false;
    for (pc_elf_symbols_start(&walk, file, SHT_SYMTAB); pc_elf_symbols_next(&walk);) {
        if (strcmp(walk.name, name) != 0)
            continue;
        if (found && *address != walk.symbol.st_value)
            return false;
        *address = walk.symbol.st_value;
        found = true;
    }
    return found;
}

/* tracefs finds a variable by its distance from the site, given as a place in the file. */
static bool locate_variable(struct pc_code *code, const struct note *note, uint64_t site_offset,
                            struct pc_operand *operand)
{
    uint64_t address = 0;
    if (!find_only_symbol(&code->file, operand->variable, &address))
        return false;
    snprintf(operand->fetch, sizeof(operand->fetch), "@+%" PRId64,
             (int64_t)(address + (uint64_t)operand->displacement - note->address + site_offset));
    return true;
}

static int add_arguments(struct gathering *gathering, const struct note *note,
                         struct pc_probe_site *site)
{
    struct pc_probe_sites *sites = gathering->sites;
    const char *rest = note->arguments;
    for (size_t i = 0; i < PC_MOST_ARGUMENTS; i++) {
        char text[LONGEST_OPERAND];
        struct pc_operand operand;
        if (!next_operand(&rest, text) ||
            !pc_operand_parse(gathering->code->file.header.e_machine, text, &operand) ||
            (*operand.variable &&
             !locate_variable(gathering->code, note, site->offset, &operand))) {
            gathering->lost[i] = true;
            continue;
        }
        if (!(site->fetches[i] = pc_arena_strdup(&sites->arena, operand.fetch)))
            return -ENOMEM;
        if (!gathering->fixed[i])
            sites->types[i] = operand.type;
        else if (!operand.constant && strcmp(sites->types[i] + 1, operand.type + 1) != 0)
            gathering->lost[i] = true;
        gathering->fixed[i] |= !operand.constant;
        if (operand.value < gathering->least[i])
            gathering->least[i] = operand.value;
        if (operand.value > gathering->most[i])
            gathering->most[i] = operand.value;
    }
    return 0;
}

/* All sites share one type for an argument, which must not cut a constant short. A variable cannot
 * be fetched as a wider one. */
static const char *shared_type(const struct gathering *gathering, size_t argument)
{
    const char *type = gathering->lost[argument] ? NULL : gathering->sites->types[argument];
    int64_t least = gathering->least[argument], most = gathering->most[argument];
    if (!type || (pc_operand_cast(type, least) == least && pc_operand_cast(type, most) == most))
        return type;
    return gathering->fixed[argument] ? NULL : "s64";
}

/* The kernel raises a semaphore in the first writable mapping of its page of the file. lld may put
 * the end of the relocated constants in that page too, and a program starts with those writable. */
static bool is_mapped_earlier(const struct pc_code *code, const struct note *note, uint64_t offset)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(code->file.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W && segment.p_filesz &&
            segment.p_offset / page <= offset / page &&
            offset / page <= (segment.p_offset + segment.p_filesz - 1) / page)
            return segment.p_vaddr + (offset - segment.p_offset) != note->semaphore;
    return false;
}

static int add_site(struct gathering *gathering, const struct note *note)
{
    struct pc_code *code = gathering->code;
    const struct pcollect_host *host = code->host;
    struct pc_probe_site site = {0};
    /* A linker that discards a function leaves its notes behind, with no address. */
    if (!pc_code_file_offset(code, note->address, PF_X, &site.offset) || !site.offset)
        return 0;
    if (note->semaphore && !pc_code_file_offset(code, note->semaphore, PF_W, &site.semaphore))
        return host->fail(host, -ENOENT,
                          "the semaphore of %s is not in the file's data, so the kernel cannot "
                          "switch the probe on",
                          note->name);
    if (note->semaphore && is_mapped_earlier(code, note, site.semaphore) &&
        pc_sites_note_flaw(gathering->sites,
                           "the kernel cannot raise its semaphore in a process that loads the file "
                           "after pcollect has started, because two segments share that page; "
                           "link it with -z separate-loadable-segments") < 0)
        return -ENOMEM;
    return add_arguments(gathering, note, &site) ?: pc_sites_add(host, gathering->sites, &site);
}

int pc_usdt_find_sites(struct pc_code *code, const char *name, struct pc_probe_sites *sites)
{
    const struct pcollect_host *host = code->host;
    struct gathering gathering = {.code = code, .sites = sites};
    struct pc_suggestion suggestion = {.typed = name};
    struct note note;
    int result = 0;
    for (struct walk walk = start_walk(code); result == 0 && next_note(&walk, &note);) {
        if (strcmp(note.name, name) == 0)
            result = add_site(&gathering, &note);
        else
            pc_suggest(&suggestion, note.name);
    }
    for (size_t i = 0; i < PC_MOST_ARGUMENTS; i++)
        sites->types[i] = shared_type(&gathering, i);
    sites->why_no_fields = "the probe declares no such argument, or has it where the kernel cannot "
                           "fetch it";
    if (result < 0 || sites->list.count)
        return result;
    return host->fail_suggesting(host, -ENOENT, suggestion.best,
                                 "%s has no static probe '%s' (see 'pcollect list usdt:%s')",
                                 code->path, name, code->path);
}

static int list_probe(struct pc_code *code, const char *spec, const char *name,
                      struct pcollect_list_sink *sink)
{
    struct pc_probe_sites sites = {0};
    char fields[PC_MOST_ARGUMENTS * sizeof(" arg11")] = "", description[64];
    int result = sink->names_only ? 0 : pc_usdt_find_sites(code, name, &sites);
    for (size_t i = 0, length = 0; i < PC_MOST_ARGUMENTS; i++)
        if (sites.types[i])
            length += (size_t)snprintf(fields + length, sizeof(fields) - length, "%sarg%zu",
                                       length ? " " : "", i);
    snprintf(description, sizeof(description), "a static probe with %zu site%s", sites.list.count,
             sites.list.count == 1 ? "" : "s");
    pc_sites_free(&sites);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    return pc_offer(sink, (struct pcollect_listing){.spec = spec,
                                                    .kind = "usdt",
                                                    .description = description,
                                                    .fields = *fields ? fields : NULL});
}

int pc_usdt_list(struct pc_code *code, const char *file, struct pcollect_list_sink *sink)
{
    struct pc_arena arena = {0};
    struct pc_map listed = {0};
    struct note note;
    int result = 0;
    for (struct walk walk = start_walk(code); result >= 0 && next_note(&walk, &note);) {
        char *spec = pc_arena_printf(&arena, "usdt:%s:%s", file, note.name);
        if (!spec)
            result = -ENOMEM;
        else if (!pc_map_get_text(&listed, spec) && sink->wants(sink, spec))
            result =
                pc_map_put_text(&listed, spec, spec) ?: list_probe(code, spec, note.name, sink);
    }
    pc_map_free(&listed);
    pc_arena_free(&arena);
    return result;
}
