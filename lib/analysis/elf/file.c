#include "lib/analysis/elf/file.h"

#include "lib/base/file.h"
#include "lib/base/stored_file.h"
#include "lib/base/vector.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { HUGE_SECTION = 1 << 30, MOST_NOTE_BYTES = 1 << 20 };

/* Makes a call of libelf's that may allocate or read. Only errno tells why one gave NULL. */
#define LOAD(file, call) note_failure(file, (errno = 0, call))

static void *note_failure(struct pc_elf *file, void *loaded)
{
    if (loaded)
        return loaded;
    /* The last three come from what kind of file it is, or from an offset in it. */
    if (errno == ENOMEM)
        file->out_of_memory = true;
    else if (errno && errno != EISDIR && errno != ESPIPE && errno != EINVAL)
        file->read_error = -errno;
    return NULL;
}

/* No memory for a section of such a size says that the file is damaged. Any user can run such a
 * file, which must not end the analysis of all the others. */
static bool is_huge(Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && header.sh_size > HUGE_SECTION;
}

bool pc_elf_spend(struct pc_elf *file, uint64_t bytes)
{
    if (!file->most_bytes)
        return true;
    bool fits = bytes <= file->most_bytes - file->spent_bytes;
    file->spent_bytes += fits ? (size_t)bytes : 0;
    file->too_large |= !fits;
    return fits;
}

/* libelf keeps what it has read, so a section counts once. */
static bool may_read(struct pc_elf *file, Elf_Scn *section)
{
    GElf_Shdr header;
    size_t at = 0;
    if (!file->most_bytes || !gelf_getshdr(section, &header))
        return true;
    for (; at < PC_COUNT(file->paid_for) && file->paid_for[at]; at++)
        if (file->paid_for[at] == section)
            return true;
    /* libelf unpacks strings by itself, to whatever size they claim. */
    bool is_unknown = header.sh_type == SHT_STRTAB && header.sh_flags & SHF_COMPRESSED;
    if (!pc_elf_spend(file,
                      is_unknown || at == PC_COUNT(file->paid_for) ? UINT64_MAX : header.sh_size))
        return false;
    file->paid_for[at] = section;
    return true;
}

Elf_Data *pc_elf_data(struct pc_elf *file, Elf_Scn *section)
{
    if (!may_read(file, section))
        return NULL;
    return is_huge(section) ? elf_getdata(section, NULL) : LOAD(file, elf_getdata(section, NULL));
}

Elf_Data *pc_elf_bytes(struct pc_elf *file, uint64_t offset, uint64_t size)
{
    if (size > HUGE_SECTION || !pc_elf_spend(file, size))
        return NULL;
    return LOAD(file, elf_getdata_rawchunk(file->elf, (int64_t)offset, (size_t)size, ELF_T_BYTE));
}

/* Reads a section of strings, after which elf_strptr allocates nothing for it. False if it is past
 * the file's limit. */
static bool read_strings(struct pc_elf *file, size_t index)
{
    Elf_Scn *section = elf_getscn(file->elf, index);
    if (!may_read(file, section))
        return false;
    if (!is_huge(section))
        LOAD(file, elf_strptr(file->elf, index, 0));
    return true;
}

static bool takes_room(uint64_t *room, uint64_t size)
{
    bool fits = size <= *room;
    *room -= fits ? size : 0;
    return fits;
}

static bool take_build_id(struct pc_elf *file, const Elf_Data *notes)
{
    if (notes && notes->d_buf)
        file->whole_id_size = pc_build_id_find(notes->d_buf, notes->d_size, &file->whole_id);
    file->build_id = pc_build_id(file->whole_id, file->whole_id_size);
    return file->whole_id_size;
}

static void read_build_id(struct pc_elf *file)
{
    GElf_Shdr header;
    GElf_Phdr segment;
    uint64_t room = MOST_NOTE_BYTES;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
            takes_room(&room, header.sh_size) && take_build_id(file, pc_elf_data(file, section)))
            return;
    /* A file that was stripped of its section headers still has the notes in a segment. */
    for (int i = 0; !elf_nextscn(file->elf, NULL) && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE && takes_room(&room, segment.p_filesz) &&
            take_build_id(file,
                          LOAD(file, elf_getdata_rawchunk(file->elf, (int64_t)segment.p_offset,
                                                          segment.p_filesz, ELF_T_NHDR))))
            return;
}

/* libelf reads each table of headers at its first use. After this, looking at one cannot fail. */
static int read_headers(struct pc_elf *file)
{
    GElf_Shdr section;
    GElf_Phdr segment;
    bool is_elf = gelf_getehdr(file->elf, &file->header);
    if (is_elf) {
        LOAD(file, gelf_getphdr(file->elf, 0, &segment));
        LOAD(file, gelf_getshdr(elf_getscn(file->elf, 1), &section));
        read_build_id(file);
    }
    if (is_elf && !pc_elf_error(file))
        return 0;
    pc_elf_close(file);
    return pc_elf_error(file) ?: -ENOEXEC;
}

/* Only objects and core dumps have over 65,000 sections or segments, whose number is then kept
 * elsewhere. libelf would take memory for as many as a damaged file claims. */
static bool claims_countless_parts(const void *start, size_t size)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header = {0};
    memcpy(&header, start, size < sizeof(header) ? size : sizeof(header));
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS64)
        return header.wide.e_phnum == PN_XNUM || (header.wide.e_shoff && !header.wide.e_shnum);
    return header.narrow.e_phnum == PN_XNUM || (header.narrow.e_shoff && !header.narrow.e_shnum);
}

static int read_descriptor(struct pc_elf *file)
{
    Elf64_Ehdr start;
    ssize_t size = pread(file->fd, &start, sizeof(start), 0);
    elf_version(EV_CURRENT);
    /* Not mapped: a file that is being rewritten would raise SIGBUS. */
    if (size <= 0 || !claims_countless_parts(&start, (size_t)size))
        file->elf = LOAD(file, elf_begin(file->fd, ELF_C_READ, NULL));
    if (file->elf)
        return read_headers(file);
    pc_close(&file->fd);
    return pc_elf_error(file) ?: -ENOEXEC;
}

int pc_elf_adopt(struct pc_elf *file, int fd)
{
    *file = (struct pc_elf){.fd = fd};
    return read_descriptor(file);
}

int pc_elf_open(struct pc_elf *file, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path, sizeof(path), format, args);
    va_end(args);
    *file = (struct pc_elf){0};
    file->fd = length < (int)sizeof(path) ? pc_open_stored(AT_FDCWD, path, 0, &file->status)
                                          : -ENAMETOOLONG;
    return file->fd < 0 ? file->fd : read_descriptor(file);
}

int pc_elf_adopt_image(struct pc_elf *file, void *image, size_t size)
{
    *file = (struct pc_elf){.fd = -1, .image = image, .out_of_memory = !image};
    elf_version(EV_CURRENT);
    if (image && !claims_countless_parts(image, size))
        file->elf = LOAD(file, elf_memory(image, size));
    return read_headers(file);
}

int pc_elf_open_own_vdso(struct pc_elf *file)
{
    *file = (struct pc_elf){.fd = -1};
    ElfW(Ehdr) *header = (void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -ENOENT;
    /* libelf may write to an image, and the vDSO is read-only. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    void *copy = malloc(size);
    return pc_elf_adopt_image(file, copy ? memcpy(copy, header, size) : NULL, size);
}

void pc_elf_detach(struct pc_elf *file)
{
    if (file->elf && file->fd >= 0) {
        elf_cntl(file->elf, ELF_C_FDDONE);
        pc_close(&file->fd);
    }
}

void pc_elf_close(struct pc_elf *file)
{
    pc_elf_detach(file);
    elf_end(file->elf);
    free(file->image);
    file->elf = file->image = NULL;
}

Elf_Scn *pc_elf_section(struct pc_elf *file, const char *name, GElf_Shdr *header)
{
    Elf *elf = file->elf;
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) < 0 || !read_strings(file, names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found =
            gelf_getshdr(section, header) ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (found && header->sh_type != SHT_NOBITS && strcmp(found, name) == 0)
            return section;
    }
    return NULL;
}

Elf_Scn *pc_elf_section_of_type(struct pc_elf *file, unsigned type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; file->elf && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

bool pc_elf_symbols_in(struct pc_elf_symbols *walk, struct pc_elf *file, Elf_Scn *section)
{
    GElf_Shdr header;
    *walk = (struct pc_elf_symbols){.elf = file->elf};
    if (!gelf_getshdr(section, &header))
        return false;
    walk->names = header.sh_link;
    if (read_strings(file, walk->names))
        walk->data = pc_elf_data(file, section);
    return walk->data;
}

bool pc_elf_symbols_start(struct pc_elf_symbols *walk, struct pc_elf *file, unsigned type)
{
    GElf_Shdr header;
    return pc_elf_symbols_in(walk, file, pc_elf_section_of_type(file, type, &header));
}
