#include "lib/analysis/dwarf/file.h"

#include "lib/analysis/dwarf/decompress.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 14,
    SMALL_FILE = 1 << 18,   /* is read at once, which frees its descriptor */
    HUGE_SECTION = 1 << 30, /* no memory for it does not end the analysis of other files */
    BEST_COMPRESSION = 1100 /* more than zlib can reach */
};

static const char *const section_names[PC_DEBUG_SECTION_COUNT] = {
    "debug_info",     "debug_abbrev",      "debug_aranges",   "debug_line",   "debug_str",
    "debug_line_str", "debug_str_offsets", "debug_addr",      "debug_ranges", "debug_rnglists",
    "debug_cu_index", "debug_sup",         "gnu_debugaltlink"};

void pc_dwarf_problem(struct pc_dwarf_context *context, const char *format, ...)
{
    if (context->problem)
        return;
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    context->problem = pc_arena_strdup(&context->arena, text);
    pc_dwarf_allocated(context, context->problem);
}

void pc_dwarf_damaged(struct pc_dwarf_context *context)
{
    pc_dwarf_problem(context, "its debug info is damaged");
}

/* Not mapped: a file that is being rewritten would raise SIGBUS. */
static int read_at(const struct pc_dwarf_file *file, uint8_t *out, uint64_t size, uint64_t offset)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t length = pread(file->fd, out + done, size - done, (off_t)(offset + done));
        if (length <= 0)
            return length ? -errno : -EINVAL;
        done += (uint64_t)length;
    }
    return 0;
}

static int read_blocks(struct pc_debug_section *section, uint64_t start, uint64_t end)
{
    for (uint64_t first = start / BLOCK, next; first * BLOCK < end; first = next + 1) {
        for (next = first; next * BLOCK < end && !section->has_block[next];)
            section->has_block[next++] = true;
        uint64_t from = first * BLOCK, to = next * BLOCK < end ? next * BLOCK : end;
        int result =
            read_at(section->file, section->data + from, to - from, section->stored_offset + from);
        if (result < 0)
            return result;
    }
    return 0;
}

static int refill(struct pc_debug_section *section)
{
    struct pc_decompressor *stream = section->decompressor;
    stream->taken = 0;
    stream->filled =
        section->stored_size < sizeof(stream->input) ? section->stored_size : sizeof(stream->input);
    int result = read_at(section->file, stream->input, stream->filled, section->stored_offset);
    section->stored_offset += stream->filled;
    section->stored_size -= stream->filled;
    return result;
}

static int decompress_to(struct pc_debug_section *section, uint64_t end)
{
    while (section->decompressed < end) {
        struct pc_decompressor *stream = section->decompressor;
        int result = stream->taken == stream->filled ? refill(section) : 0;
        size_t taken = stream->taken;
        uint64_t room = end - section->decompressed;
        result = result
                     ?: pc_decompress(stream, section->data + section->decompressed,
                                      room < HUGE_SECTION ? (int)room : HUGE_SECTION);
        if (result < 0 || (result == 0 && stream->taken == taken))
            return result ?: -EINVAL;
        section->decompressed += (uint64_t)result;
    }
    if (section->decompressed == section->size) {
        pc_decompressor_free(section->decompressor);
        section->decompressor = NULL;
    }
    return 0;
}

/* Pages that are never read into cost nothing. */
static int make_room(struct pc_debug_section *section)
{
    section->data = malloc(section->size);
    if (!section->data)
        return section->size > HUGE_SECTION ? -EFBIG : -ENOMEM;
    if (section->compression)
        return pc_decompressor_new(&section->decompressor, section->compression);
    section->has_block = PC_NEW(&section->file->context->arena, bool, section->size / BLOCK + 1);
    return section->has_block ? 0 : -ENOMEM;
}

uint64_t pc_debug_section_load(struct pc_debug_section *section, uint64_t start, uint64_t end)
{
    struct pc_dwarf_context *context = section->file->context;
    if (!section->size || end > section->size)
        return 0;
    if (section->is_lent)
        return section->size;
    end = (end + BLOCK - 1) / BLOCK * BLOCK;
    end = end < section->size ? end : section->size;
    int result = section->data ? 0 : make_room(section);
    result = result
                 ?: section->compression ? decompress_to(section, end)
                                         : read_blocks(section, start, end);
    if (result == 0)
        return section->compression ? section->decompressed : end;
    section->size = 0;
    if (result == -ENOMEM)
        context->out_of_memory = true;
    else if (result == -EINVAL)
        pc_dwarf_damaged(context);
    else if (result == -ENOTSUP)
        pc_dwarf_problem(context, "this build cannot decompress its debug info");
    else
        pc_dwarf_problem(context, "its debug info cannot be read: %s", strerror(-result));
    return 0;
}

/* The older form, in sections named .zdebug_*, is "ZLIB" and the size. */
static bool read_compression(struct pc_debug_section *section, bool older_form, bool is_64_bit)
{
    enum { OLDER_HEADER = 12 };
    uint8_t header[sizeof(Elf64_Chdr)];
    size_t size = older_form ? OLDER_HEADER : is_64_bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
    bool big_endian = section->file->big_endian;
    if (section->stored_size < size ||
        read_at(section->file, header, size, section->stored_offset) < 0)
        return false;
    section->compression =
        older_form ? PC_COMPRESSED_ZLIB : (unsigned)pc_dwarf_number(header, 4, big_endian);
    section->size = older_form ? pc_dwarf_number(header + 4, 8, true)
                    : is_64_bit
                        ? pc_dwarf_number(header + offsetof(Elf64_Chdr, ch_size), 8, big_endian)
                        : pc_dwarf_number(header + offsetof(Elf32_Chdr, ch_size), 4, big_endian);
    section->stored_offset += size;
    section->stored_size -= size;
    return section->size / BEST_COMPRESSION <= section->stored_size;
}

static void take_section(struct pc_debug_section *section, const struct pc_elf *elf,
                         const GElf_Shdr *header, bool older_form)
{
    uint64_t file_size = (uint64_t)elf->status.st_size;
    *section = (struct pc_debug_section){.file = section->file,
                                         .size = header->sh_size,
                                         .stored_offset = header->sh_offset,
                                         .stored_size = header->sh_size};
    if (header->sh_offset > file_size || header->sh_size > file_size - header->sh_offset ||
        ((older_form || header->sh_flags & SHF_COMPRESSED) &&
         !read_compression(section, older_form, elf->header.e_ident[EI_CLASS] == ELFCLASS64))) {
        section->size = 0;
        pc_dwarf_damaged(section->file->context);
    }
}

void pc_debug_section_read(struct pc_debug_section *section, struct pc_elf *elf, const char *name)
{
    char spelling[32];
    GElf_Shdr header;
    for (int older_form = 0; older_form < 2 && !section->size; older_form++) {
        snprintf(spelling, sizeof(spelling), ".%s%s", older_form ? "z" : "", name);
        if (elf->fd >= 0 && pc_elf_section(elf, spelling, &header))
            take_section(section, elf, &header, older_form);
    }
    if (!pc_elf_spend(elf, section->size))
        section->size = 0;
    pc_debug_section_load(section, 0, section->size);
}

void pc_debug_section_free(struct pc_debug_section *section)
{
    if (!section->is_lent)
        free(section->data);
    pc_decompressor_free(section->decompressor);
}

static bool is_named(const char *name, enum pc_debug_section_id id)
{
    size_t length = strlen(section_names[id]);
    return strncmp(name, section_names[id], length) == 0 &&
           (!name[length] || strcmp(name + length, ".dwo") == 0);
}

static void find_sections(struct pc_dwarf_file *file, struct pc_elf *elf)
{
    GElf_Shdr header;
    size_t names = 0;
    elf_getshdrstrndx(elf->elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->elf, section));) {
        if (!gelf_getshdr(section, &header))
            continue;
        if (header.sh_flags & SHF_EXECINSTR && header.sh_addr < file->first_code)
            file->first_code = header.sh_addr;
        const char *name = elf_strptr(elf->elf, names, header.sh_name);
        if (!name || name[0] != '.' || header.sh_type == SHT_NOBITS)
            continue;
        bool older_form = name[1] == 'z';
        for (size_t id = 0; id < PC_DEBUG_SECTION_COUNT; id++)
            if (is_named(name + 1 + older_form, id))
                take_section(&file->sections[id], elf, &header, older_form);
    }
}

struct pc_dwarf_file *pc_dwarf_file_open(struct pc_dwarf_context *context, struct pc_elf *elf)
{
    static const char *const telling[] = {".debug_info", ".zdebug_info", ".debug_info.dwo",
                                          ".zdebug_info.dwo", ".debug_str"};
    GElf_Shdr header;
    bool has_sections = false;
    for (size_t i = 0; !has_sections && elf->fd >= 0 && i < PC_COUNT(telling); i++)
        has_sections = pc_elf_section(elf, telling[i], &header);
    if (!pc_dwarf_allocated(context, !elf->out_of_memory) || !has_sections)
        return NULL;
    struct pc_dwarf_file *file = PC_NEW(&context->arena, struct pc_dwarf_file, 1);
    if (!pc_dwarf_allocated(context, file))
        return NULL;
    *file = (struct pc_dwarf_file){.context = context,
                                   .fd = fcntl(elf->fd, F_DUPFD_CLOEXEC, 0),
                                   .big_endian = elf->header.e_ident[EI_DATA] == ELFDATA2MSB,
                                   .first_code = UINT64_MAX};
    if (file->fd < 0) {
        pc_dwarf_problem(context, "its debug info cannot be read: %s", strerror(errno));
        return NULL;
    }
    uint64_t size = 0;
    for (size_t id = 0; id < PC_DEBUG_SECTION_COUNT; id++)
        file->sections[id].file = file;
    find_sections(file, elf);
    for (size_t id = 0; id < PC_DEBUG_SECTION_COUNT; id++)
        size += file->sections[id].size;
    if (size < SMALL_FILE)
        pc_dwarf_file_detach(file);
    return file;
}

void pc_dwarf_file_detach(struct pc_dwarf_file *file)
{
    for (size_t id = 0; id < PC_DEBUG_SECTION_COUNT; id++)
        pc_debug_section_load(&file->sections[id], 0, file->sections[id].size);
    pc_close(&file->fd);
}

void pc_dwarf_file_close(struct pc_dwarf_file *file)
{
    for (size_t id = 0; id < PC_DEBUG_SECTION_COUNT; id++)
        pc_debug_section_free(&file->sections[id]);
    pc_close(&file->fd);
}
