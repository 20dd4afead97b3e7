#include "lib/analysis/symbols/locate.h"

#include "lib/analysis/dwarf/debuginfod.h"
#include "lib/analysis/elf/debug_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>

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
static int locate_through_process(const struct pc_symbol_sources *sources,
                                  const struct pc_binary *binary, struct pc_elf *file)
{
    const struct pc_identity *identity = binary->identity;
    if (sources->symfs || !(identity->build_id.size || identity->inode))
        return 0;
    int found = 0;
    for (size_t i = 0; !found && i < PC_COUNT(binary->holders); i++) {
        const struct pc_holder *holder = &binary->holders[i];
        char range[40];
        snprintf(range, sizeof(range), "%" PRIx64 "-%" PRIx64, holder->start, holder->end);
        const char *ways[][2] = {{"root", binary->path}, {"map_files/", range}, {"exe", ""}};
        for (size_t way = 0; !found && way < PC_COUNT(ways); way++) {
            pc_elf_open(file, "/proc/%d/%s%s", holder->pid, ways[way][0], ways[way][1]);
            found = pc_elf_keep_if(file, !difference(sources, identity, file));
        }
    }
    return found;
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
    int result = pc_elf_open(file, "%s%s", root, binary->path);
    const char *problem =
        result < 0 ? strerror(-result) : difference(sources, binary->identity, file);
    int found = pc_elf_keep_if(file, !problem) ?: locate_through_process(sources, binary, file)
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
