#include "lib/base/build_id.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { READ_SIZE = 4096 };

struct pc_build_id pc_build_id(const void *bytes, size_t size)
{
    struct pc_build_id id = {.size = size < PC_BUILD_ID_SIZE ? size : PC_BUILD_ID_SIZE};
    if (size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

/* Old recordings pad short ids with zeros and drop the size, so the size is not compared. */
bool pc_build_id_equal(const struct pc_build_id *a, const struct pc_build_id *b)
{
    return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

void pc_build_id_text(const uint8_t *bytes, size_t size, char *text)
{
    text[0] = '\0';
    for (size_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", bytes[i]);
}

size_t pc_build_id_find(const void *notes, size_t size, const uint8_t **id)
{
    const uint8_t *bytes = notes;
    Elf32_Nhdr note; /* the same in both classes */
    for (uint64_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, bytes + at, sizeof note);
        uint64_t name = at + sizeof note, value = name + (note.n_namesz + UINT64_C(3)) / 4 * 4;
        at = value + (note.n_descsz + UINT64_C(3)) / 4 * 4;
        if (value + note.n_descsz <= size && note.n_type == NT_GNU_BUILD_ID &&
            note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            *id = bytes + value;
            return note.n_descsz;
        }
    }
    return 0;
}

/* Like the kernel, this ignores an id that is too long for a record. */
static size_t search_notes(int fd, uint64_t offset, uint64_t size, uint8_t id[PC_BUILD_ID_SIZE])
{
    char notes[READ_SIZE];
    const uint8_t *found;
    ssize_t got =
        pread(fd, notes, size < sizeof notes ? (size_t)size : sizeof notes, (off_t)offset);
    size_t length = got > 0 ? pc_build_id_find(notes, (size_t)got, &found) : 0;
    if (!length || length > PC_BUILD_ID_SIZE)
        return 0;
    memcpy(id, found, length);
    return length;
}

size_t pc_build_id_of_notes(int fd, uint8_t id[PC_BUILD_ID_SIZE])
{
    return search_notes(fd, 0, READ_SIZE, id);
}

size_t pc_build_id_of_elf(int fd, uint8_t id[PC_BUILD_ID_SIZE])
{
    union {
        char bytes[READ_SIZE];
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } start = {0};
    union {
        Elf32_Phdr narrow;
        Elf64_Phdr wide;
    } segment;
    if (pread(fd, &start, sizeof start, 0) < 0 || memcmp(start.bytes, ELFMAG, SELFMAG) != 0)
        return 0;
    bool wide = start.bytes[EI_CLASS] == ELFCLASS64;
    uint64_t at = wide ? start.wide.e_phoff : start.narrow.e_phoff;
    size_t count = wide ? start.wide.e_phnum : start.narrow.e_phnum;
    size_t length = 0;
    for (; !length && count-- && at <= sizeof start - sizeof segment;
         at += wide ? sizeof segment.wide : sizeof segment.narrow) {
        memcpy(&segment, start.bytes + at, sizeof segment);
        if (segment.wide.p_type == PT_NOTE)
            length = search_notes(fd, wide ? segment.wide.p_offset : segment.narrow.p_offset,
                                  wide ? segment.wide.p_filesz : segment.narrow.p_filesz, id);
    }
    return length;
}
