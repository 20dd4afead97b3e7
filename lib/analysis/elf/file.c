#include "lib/analysis/elf/file.h"

#include "lib/base/file.h"
#include "lib/base/stored_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

enum { HUGE_SECTION = 1 << 30 };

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

Elf_Data *pc_elf_data(struct pc_elf *file, Elf_Scn *section)
{
    return is_huge(section) ? elf_getdata(section, NULL) : LOAD(file, elf_getdata(section, NULL));
}

/* Reads a section of strings. After this, elf_strptr allocates nothing for it. */
static void read_strings(struct pc_elf *file, size_t section)
{
    if (!is_huge(elf_getscn(file->elf, section)))
        LOAD(file, elf_strptr(file->elf, section, 0));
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
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
            take_build_id(file, pc_elf_data(file, section)))
            return;
    /* A file that was stripped of its section headers still has the notes in a segment. */
    for (int i = 0; !elf_nextscn(file->elf, NULL) && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE && segment.p_filesz <= HUGE_SECTION &&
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

static int read_descriptor(struct pc_elf *file)
{
    elf_version(EV_CURRENT);
    /* Not mapped: a file that is being rewritten would raise SIGBUS. */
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
    if (image)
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
    if (!elf || elf_getshdrstrndx(elf, &names) < 0)
        return NULL;
    read_strings(file, names);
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
    walk->data = pc_elf_data(file, section);
    walk->names = header.sh_link;
    read_strings(file, walk->names);
    return walk->data;
}

bool pc_elf_symbols_start(struct pc_elf_symbols *walk, struct pc_elf *file, unsigned type)
{
    GElf_Shdr header;
    return pc_elf_symbols_in(walk, file, pc_elf_section_of_type(file, type, &header));
}
