#include "lib/analysis/symbols/locate.h"

#include "lib/analysis/dwarf/debuginfod.h"
#include "lib/analysis/elf/debug_file.h"
#include "lib/base/file.h"
#include "lib/base/stored_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

/* As in debug_file.h, each attempt here gives 1 with the file open, 0 or -ENOMEM. */
static bool was_found(struct pc_binaries *binaries, int attempt)
{
    return pc_allocated(binaries, attempt >= 0) && attempt;
}

/* perf keeps a copy of each binary that it has recorded. */
static int open_cached(const struct pc_symbol_sources *sources, struct pc_elf *file,
                       const struct pc_build_id *id, const char *suffix)
{
    return sources->home
               ? pc_elf_open_by_id(file, sources->home, "/.debug", id->bytes, id->size, suffix)
               : 0;
}

bool pc_same_release(const struct pc_symbol_sources *sources)
{
    struct utsname running;
    return !sources->release ||
           (uname(&running) == 0 && strcmp(running.release, sources->release) == 0);
}

static int locate_vdso(const struct pc_symbol_sources *sources, const struct pc_binary *binary,
                       struct pc_elf *file)
{
    const struct pc_build_id *id = &binary->identity->build_id;
    pc_elf_open_own_vdso(file);
    return (id->size ? pc_elf_keep_with_id(file, id)
                     : pc_elf_keep_if(file, pc_same_release(sources)))
               ?: open_cached(sources, file, id, "/vdso");
}

/* Why a file is not the recorded one, or NULL. */
static const char *difference(const struct pc_symbol_sources *sources,
                              const struct pc_binary *binary, const struct pc_build_id *id,
                              const struct stat *status)
{
    const struct pc_identity *identity = binary->identity;
    if (identity->build_id.size)
        return pc_build_id_equal(&identity->build_id, id) ? NULL : "its build id has changed";
    if (sources->symfs)
        return NULL;
    if (binary->version && binary->version != pc_file_version(status))
        return "it has changed since the recording";
    if (identity->inode && identity->inode != status->st_ino)
        return "it is not the file that was recorded, and no build id was";
    const struct timespec *changed = &status->st_mtim, *latest = &sources->latest;
    if (latest->tv_sec && (PC_COMPARE(changed->tv_sec, latest->tv_sec)
                               ?: PC_COMPARE(changed->tv_nsec, latest->tv_nsec)) > 0)
        return "it has changed since the recording";
    return NULL;
}

/* A descriptor, or -1 if the path leads to another file or none. */
static int open_if_recorded(struct pc_binaries *binaries, const struct pc_binary *binary, int pid,
                            const char *way, const char *rest)
{
    char path[PATH_MAX + 32];
    struct stat status;
    struct pc_build_id id = {0};
    snprintf(path, sizeof(path), "/proc/%d/%s%s", pid, way, rest);
    int fd = pid > 0 ? pc_open_stored(AT_FDCWD, path, 0, &status) : -1;
    if (fd < 0)
        return -1;
    if (binary->identity->build_id.size)
        id.size = (uint8_t)pc_build_id_of_elf(fd, id.bytes);
    if (difference(&binaries->sources, binary, &id, &status))
        pc_close(&fd);
    return fd;
}

/* The pid may have been reused, so this needs something to check the file against. */
int pc_open_through_process(struct pc_binaries *binaries, const struct pc_binary *binary)
{
    const struct pc_identity *identity = binary->identity;
    int fd = -1;
    if (binaries->sources.symfs || !(identity->build_id.size || identity->inode))
        return -1;
    for (size_t i = PC_COUNT(binary->holders); fd < 0 && i-- > 0;) {
        const struct pc_holder *holder = &binary->holders[i];
        char range[40];
        snprintf(range, sizeof(range), "%" PRIx64 "-%" PRIx64, holder->start, holder->end);
        const char *ways[][2] = {{"root", binary->path}, {"map_files/", range}, {"exe", ""}};
        for (size_t way = 0; fd < 0 && way < PC_COUNT(ways); way++)
            fd = open_if_recorded(binaries, binary, holder->pid, ways[way][0], ways[way][1]);
    }
    if (fd < 0 && binaries->sources.live)
        fd = open_if_recorded(binaries, binary, getpid(), "root", binary->path);
    for (size_t i = 0; fd < 0 && identity->build_id.size && i < PC_COUNT(binaries->neighbours); i++)
        fd = open_if_recorded(binaries, binary, binaries->neighbours[i], "root", binary->path);
    return fd;
}

/* Owns the descriptor, which may be negative. */
static int adopt_if_recorded(struct pc_binaries *binaries, const struct pc_binary *binary, int fd,
                             struct pc_elf *file)
{
    if (fd < 0)
        return 0;
    bool opened = pc_elf_adopt(file, fd) == 0 && fstat(fd, &file->status) == 0;
    return pc_elf_keep_if(
        file, opened && !difference(&binaries->sources, binary, &file->build_id, &file->status));
}

bool pc_locate_binary(struct pc_binaries *binaries, struct pc_binary *binary, struct pc_elf *file)
{
    const struct pc_symbol_sources *sources = &binaries->sources;
    if (binary->identity->kind == PC_BINARY_VDSO) {
        if (was_found(binaries, locate_vdso(sources, binary, file)))
            return true;
        pc_binary_notice(binaries, binary, "it belongs to another kernel");
        return false;
    }
    const char *root = sources->symfs ?: "";
    const struct pc_build_id *id = &binary->identity->build_id;
    if (binary->kept_fd >= 0 &&
        was_found(binaries, adopt_if_recorded(binaries, binary,
                                              fcntl(binary->kept_fd, F_DUPFD_CLOEXEC, 0), file)))
        return true;
    int result = pc_elf_open(file, "%s%s", root, binary->path);
    const char *problem = result < 0 ? strerror(-result)
                                     : difference(sources, binary, &file->build_id, &file->status);
    int found = pc_elf_keep_if(file, !problem) ?: adopt_if_recorded(binaries, binary, pc_open_through_process(binaries, binary), file)
        ?: pc_elf_open_by_id(file, root, PC_DEBUG_DIRECTORY, id->bytes, id->size, "")
        ?: open_cached(sources, file, id, "/elf")
        ?: pc_debuginfod_open(sources->debuginfod, PC_FETCH_EXECUTABLE, id->bytes, id->size, file);
    if (!found)
        pc_binary_notice(binaries, binary, "%s", problem);
    return was_found(binaries, found);
}

bool pc_locate_debug_file(struct pc_binaries *binaries, const struct pc_binary *binary,
                          struct pc_elf *file, struct pc_elf *debug)
{
    const struct pc_symbol_sources *sources = &binaries->sources;
    char process_root[32];
    snprintf(process_root, sizeof(process_root), "/proc/%d/root", binary->holders[1].pid);
    const char *roots[] = {sources->symfs ?: "", sources->symfs ? "" : process_root};
    int found = 0;
    for (size_t i = 0; !found && i < PC_COUNT(roots); i++)
        found = pc_debug_file_by_id(roots[i], file, debug)
                    ?: pc_debug_file_by_link(roots[i], binary->path, file, debug);
    return was_found(binaries, found ?: open_cached(sources, debug, &file->build_id, "/debug")
        ?: pc_debuginfod_open(sources->debuginfod, PC_FETCH_DEBUG_INFO, file->whole_id, file->whole_id_size, debug));
}

bool pc_locate_vmlinux(struct pc_binaries *binaries, const struct pc_build_id *id,
                       struct pc_elf *file)
{
    static const struct {
        const char *before, *after;
    } places[] = {{PC_DEBUG_DIRECTORY "/boot/vmlinux-", ""},
                  {PC_DEBUG_DIRECTORY "/lib/modules/", "/vmlinux"},
                  {"/lib/modules/", "/build/vmlinux"},
                  {"/boot/vmlinux-", ""}};
    const char *root = binaries->sources.symfs ?: "", *release = binaries->sources.release;
    int found = 0;
    for (size_t i = 0; !found && id->size && release && i < PC_COUNT(places); i++) {
        pc_elf_open(file, "%s%s%s%s", root, places[i].before, release, places[i].after);
        found = pc_elf_keep_with_id(file, id);
    }
    return was_found(
        binaries,
        found ?: pc_elf_open_by_id(file, root, PC_DEBUG_DIRECTORY, id->bytes, id->size, ".debug"));
}
