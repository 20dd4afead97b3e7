#include "lib/analysis/elf/debug_file.h"

#include "lib/base/vector.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { LONGEST_BUILD_ID = 64 };

/* All of a file is read for its checksum, and a sparse one can claim any size. */
#define LARGEST_CHECKED (INT64_C(8) << 30)

int pc_elf_keep_if(struct pc_elf *file, bool right)
{
    if (file->elf && right)
        return 1;
    pc_elf_close(file);
    return file->out_of_memory ? -ENOMEM : 0;
}

int pc_elf_keep_with_id(struct pc_elf *file, const struct pc_build_id *id)
{
    return pc_elf_keep_if(file, pc_build_id_equal(&file->build_id, id));
}

int pc_elf_open_by_id(struct pc_elf *file, const char *root, const char *directory,
                      const uint8_t *id, size_t id_size, const char *suffix)
{
    char text[2 * LONGEST_BUILD_ID + 1];
    if (id_size < 2 || id_size > LONGEST_BUILD_ID)
        return 0;
    struct pc_build_id wanted = pc_build_id(id, id_size);
    pc_build_id_text(id, id_size, text);
    pc_elf_open(file, "%s%s/.build-id/%.2s/%s%s", root, directory, text, text + 2, suffix);
    return pc_elf_keep_with_id(file, &wanted);
}

int pc_debug_file_by_id(const char *root, const struct pc_elf *file, struct pc_elf *debug)
{
    return pc_elf_open_by_id(debug, root, PC_DEBUG_DIRECTORY, file->whole_id, file->whole_id_size,
                             ".debug");
}

static uint32_t checksum(int fd)
{
    unsigned char block[1 << 16];
    uLong sum = 0;
    ssize_t length;
    for (off_t at = 0; (length = pread(fd, block, sizeof(block), at)) > 0; at += length)
        sum = crc32(sum, block, (uInt)length);
    return (uint32_t)sum;
}

/* The section holds a name, and ends with the checksum in the file's byte order. */
static const char *read_link(struct pc_elf *file, uint32_t *sum)
{
    GElf_Shdr header;
    const Elf_Data *link = pc_elf_data(file, pc_elf_section(file, ".gnu_debuglink", &header));
    if (!link || !link->d_buf || link->d_size <= sizeof(*sum) ||
        !memchr(link->d_buf, '\0', link->d_size - sizeof(*sum)))
        return NULL;
    memcpy(sum, (const char *)link->d_buf + link->d_size - sizeof(*sum), sizeof(*sum));
    *sum = file->header.e_ident[EI_DATA] == ELFDATA2MSB ? be32toh(*sum) : le32toh(*sum);
    return link->d_buf;
}

int pc_debug_file_by_link(const char *root, const char *path, struct pc_elf *file,
                          struct pc_elf *debug)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {PC_DEBUG_DIRECTORY, ""}};
    uint32_t sum = 0;
    const char *name = read_link(file, &sum);
    int directory = (int)(basename(path) - path), found = file->out_of_memory ? -ENOMEM : 0;
    for (size_t i = 0; name && !found && i < PC_COUNT(places); i++) {
        pc_elf_open(debug, "%s%s%.*s%s%s", root, places[i].before, directory, path, places[i].after,
                    name);
        found =
            file->build_id.size
                ? pc_elf_keep_with_id(debug, &file->build_id)
                : pc_elf_keep_if(debug, debug->elf && debug->status.st_size <= LARGEST_CHECKED &&
                                            checksum(debug->fd) == sum);
    }
    return found;
}
