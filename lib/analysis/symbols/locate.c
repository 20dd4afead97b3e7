#include "lib/analysis/symbols/locate.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

static int open_named(struct pc_elf *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

static int open_named(struct pc_elf *file, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(path, sizeof(path), format, args);
    va_end(args);
    *file = (struct pc_elf){0};
    return length < (int)sizeof(path) ? pc_elf_open(file, path) : -ENAMETOOLONG;
}

static bool keep_if(struct pc_elf *file, bool right)
{
    if (!right)
        pc_elf_close(file);
    return right;
}

static bool keep_with_id(struct pc_elf *file, const struct pc_build_id *id)
{
    return keep_if(file, pc_build_id_equal(&file->build_id, id));
}

static bool open_by_id(struct pc_elf *file, const char *root, const char *directory,
                       const struct pc_build_id *id, const char *suffix)
{
    char text[2 * PC_BUILD_ID_SIZE + 1];
    pc_build_id_text(id, text);
    return id->size > 1 &&
           open_named(file, "%s%s/.build-id/%.2s/%s%s", root, directory, text, text + 2, suffix) ==
               0 &&
           keep_with_id(file, id);
}

/* perf keeps a copy of each binary that it has recorded. */
static bool open_cached(struct pc_elf *file, const struct pc_build_id *id, const char *suffix)
{
    const char *home = getenv("HOME");
    return home && open_by_id(file, home, "/.debug", id, suffix);
}

bool pc_same_release(const struct pc_symbol_sources *sources)
{
    struct utsname running;
    return !sources->release ||
           (uname(&running) == 0 && strcmp(running.release, sources->release) == 0);
}

static bool locate_vdso(const struct pc_symbol_sources *sources, const struct pc_binary *binary,
                        struct pc_elf *file)
{
    const struct pc_build_id *id = &binary->identity->build_id;
    if (pc_elf_open_own_vdso(file) == 0 &&
        (id->size ? keep_with_id(file, id) : keep_if(file, pc_same_release(sources))))
        return true;
    return open_cached(file, id, "/vdso");
}

/* Why a file is not the recorded one, or NULL. */
static const char *difference(const struct pc_symbol_sources *sources,
                              const struct pc_identity *identity, const struct pc_elf *file)
{
    if (identity->build_id.size)
        return pc_build_id_equal(&identity->build_id, &file->build_id) ? NULL
                                                                       : "its build id has changed";
    if (sources->symfs)
        return NULL;
    if (identity->inode && identity->inode != file->status.st_ino)
        return "it is not the file that was recorded, and no build id was";
    const struct timespec *changed = &file->status.st_mtim, *latest = &sources->latest;
    if (latest->tv_sec && (PC_COMPARE(changed->tv_sec, latest->tv_sec)
                               ?: PC_COMPARE(changed->tv_nsec, latest->tv_nsec)) > 0)
        return "it has changed since the recording";
    return NULL;
}

/* A process's own view finds a container's files, and those that an upgrade has replaced.
 * The pid may have been reused, so this needs something to check the file against. */
static bool locate_through_process(const struct pc_symbol_sources *sources,
                                   const struct pc_binary *binary, struct pc_elf *file)
{
    const struct pc_identity *identity = binary->identity;
    if (sources->symfs || !(identity->build_id.size || identity->inode))
        return false;
    for (size_t i = 0; i < PC_COUNT(binary->holders); i++) {
        const struct pc_holder *holder = &binary->holders[i];
        if ((open_named(file, "/proc/%d/root%s", holder->pid, binary->path) == 0 &&
             keep_if(file, !difference(sources, identity, file))) ||
            (open_named(file, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, holder->pid, holder->start,
                        holder->end) == 0 &&
             keep_if(file, !difference(sources, identity, file))) ||
            (open_named(file, "/proc/%d/exe", holder->pid) == 0 &&
             keep_if(file, !difference(sources, identity, file))))
            return true;
    }
    return false;
}

bool pc_locate_binary(const struct pc_symbol_sources *sources, struct pc_binary *binary,
                      struct pc_elf *file)
{
    if (binary->identity->kind == PC_BINARY_VDSO) {
        if (locate_vdso(sources, binary, file))
            return true;
        pc_binary_notice(binary, "it belongs to another kernel");
        return false;
    }
    const char *root = sources->symfs ?: "";
    const struct pc_build_id *id = &binary->identity->build_id;
    int result = open_named(file, "%s%s", root, binary->path);
    const char *problem =
        result < 0 ? strerror(-result) : difference(sources, binary->identity, file);
    if (keep_if(file, !problem) || locate_through_process(sources, binary, file) ||
        open_by_id(file, root, "/usr/lib/debug", id, "") || open_cached(file, id, "/elf"))
        return true;
    pc_binary_notice(binary, "%s", problem);
    return false;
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

static bool follow_debuglink(const char *root, const char *path, const struct pc_elf *file,
                             struct pc_elf *debug)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", ".debug/"}, {"/usr/lib/debug", ""}};
    GElf_Word sum;
    const char *name = dwelf_elf_gnu_debuglink(file->elf, &sum);
    int directory = (int)(basename(path) - path);
    for (size_t i = 0; name && i < PC_COUNT(places); i++) {
        if (open_named(debug, "%s%s%.*s%s%s", root, places[i].before, directory, path,
                       places[i].after, name) == 0 &&
            (file->build_id.size ? keep_with_id(debug, &file->build_id)
                                 : keep_if(debug, checksum(debug->fd) == sum)))
            return true;
    }
    return false;
}

bool pc_locate_debug_file(const struct pc_symbol_sources *sources, const struct pc_binary *binary,
                          const struct pc_elf *file, struct pc_elf *debug)
{
    char process_root[32];
    snprintf(process_root, sizeof(process_root), "/proc/%d/root", binary->holders[1].pid);
    const char *roots[] = {sources->symfs ?: "", sources->symfs ? "" : process_root};
    for (size_t i = 0; i < PC_COUNT(roots); i++)
        if (open_by_id(debug, roots[i], "/usr/lib/debug", &file->build_id, ".debug") ||
            follow_debuglink(roots[i], binary->path, file, debug))
            return true;
    return open_cached(debug, &file->build_id, "/debug");
}

bool pc_locate_vmlinux(const struct pc_symbol_sources *sources, const struct pc_build_id *id,
                       struct pc_elf *file)
{
    static const struct {
        const char *before, *after;
    } places[] = {{"/usr/lib/debug/boot/vmlinux-", ""},
                  {"/usr/lib/debug/lib/modules/", "/vmlinux"},
                  {"/lib/modules/", "/build/vmlinux"},
                  {"/boot/vmlinux-", ""}};
    const char *root = sources->symfs ?: "";
    for (size_t i = 0; id->size && sources->release && i < PC_COUNT(places); i++)
        if (open_named(file, "%s%s%s%s", root, places[i].before, sources->release,
                       places[i].after) == 0 &&
            keep_with_id(file, id))
            return true;
    return open_by_id(file, root, "/usr/lib/debug", id, ".debug");
}
