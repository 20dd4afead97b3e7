#include "lib/analysis/naming/reach.h"

#include "lib/analysis/symbols/jit.h"
#include "lib/analysis/symbols/locate.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>

enum {
    MOST_OPEN = 256,
    SHARE_OF_DESCRIPTORS = 16,
    NO_SUCH_VERSION = 1 /* no file has this date, so none is taken for the binary */
};

void pc_reach_init(struct pc_reach *reach, bool may_read)
{
    struct stat root = {0};
    struct rlimit descriptors = {0};
    stat("/", &root);
    getrlimit(RLIMIT_NOFILE, &descriptors);
    rlim_t share = descriptors.rlim_cur / SHARE_OF_DESCRIPTORS;
    *reach = (struct pc_reach){.may_read = may_read,
                               .most_open = share < MOST_OPEN ? share : MOST_OPEN,
                               .root_device = root.st_dev,
                               .root_inode = root.st_ino};
}

void pc_reach_free(struct pc_reach *reach)
{
    free(reach->open.items);
}

static bool has_our_root(struct pc_reach *reach, int32_t pid)
{
    char path[32];
    struct stat root;
    snprintf(path, sizeof(path), "/proc/%d/root", pid);
    if (pid != reach->native_pid && stat(path, &root) == 0 &&
        (root.st_dev != reach->root_device || root.st_ino != reach->root_inode))
        return false;
    reach->native_pid = pid;
    return true;
}

static void keep_open(struct pc_reach *reach, struct pc_binary *binary, int fd, unsigned releases)
{
    if (reach->open.count && reach->open.count >= reach->most_open) {
        pc_close(&reach->open.items[0].binary->kept_fd);
        memmove(reach->open.items, reach->open.items + 1,
                --reach->open.count * sizeof(*reach->open.items));
    }
    if (reach->most_open && PC_PUSH(&reach->open, (struct pc_open_file){binary, releases}) == 0)
        binary->kept_fd = fd;
    else
        pc_close(&fd);
}

static uint64_t date_of(uint64_t time_ns)
{
    return pc_clock_ns(CLOCK_REALTIME) - (pc_clock_ns(CLOCK_MONOTONIC) - time_ns);
}

static void meet_file(struct pc_reach *reach, struct pc_binaries *binaries,
                      struct pc_binary *binary, const struct pc_sideband *map)
{
    struct stat status;
    bool ran_before = !map->time_ns;
    binary->holders[1] =
        (struct pc_holder){map->pid, map->map.start, map->map.start + map->map.length};
    if (binary->has_symbols || (binary->same && binary->same->has_symbols) ||
        binary->kept_fd >= 0 || (ran_before && has_our_root(reach, map->pid)))
        return;
    int fd = pc_open_through_process(binaries, binary);
    if (fd < 0 || fstat(fd, &status) < 0) {
        pc_close(&fd);
        return;
    }
    uint64_t version = pc_file_version(&status);
    bool written_since = !ran_before && version > date_of(map->time_ns) + PC_MILLISECOND &&
                         version <= pc_clock_ns(CLOCK_REALTIME);
    if (!binary->identity->build_id.size)
        binary->version = written_since ? NO_SUCH_VERSION : version;
    bool is_ours = status.st_dev == reach->root_device;
    if (is_ours || ran_before || !reach->may_read) {
        keep_open(reach, binary, fd, is_ours && !ran_before ? 2 : UINT_MAX);
        return;
    }
    /* An open file would keep the program that we watch from unmounting its file system. */
    binary->kept_fd = fd;
    struct pc_binary *loaded = pc_binary_load_whole(binaries, binary);
    if (reach->unwinds)
        pc_unwind_prepare(binaries, loaded);
    pc_close(&binary->kept_fd);
}

/* A short-lived program's parent often lives on in the same container. */
static void remember_parent(struct pc_reach *reach, struct pc_binaries *binaries, int32_t pid)
{
    for (size_t i = 0; i < PC_COUNT(binaries->neighbours); i++)
        if (binaries->neighbours[i] == pid)
            return;
    binaries->neighbours[reach->neighbours++ % PC_COUNT(binaries->neighbours)] = pid;
}

static bool maps_code(const struct pc_sideband *record)
{
    return record->kind == PC_SIDEBAND_MAP && record->map.executable && !record->map.kernel;
}

void pc_reach_meet(struct pc_reach *reach, struct pc_resolver *resolver,
                   const struct pc_sideband *record)
{
    if (record->kind == PC_SIDEBAND_FORK && record->time_ns && record->pid != record->parent.pid)
        remember_parent(reach, &resolver->binaries, record->parent.pid);
    struct pc_binary *binary = maps_code(record) ? pc_resolver_binary_of(resolver, record) : NULL;
    if (binary && binary->identity->kind == PC_BINARY_FILE)
        meet_file(reach, &resolver->binaries, binary, record);
    else if (binary && binary->identity->kind == PC_BINARY_JIT && record->time_ns &&
             reach->may_read)
        pc_binary_load(&resolver->binaries, binary);
}

static bool is_written_over(const struct pc_binary *binary, int32_t pid)
{
    char path[PATH_MAX + 32];
    struct stat status;
    snprintf(path, sizeof(path), "/proc/%d/root%s", pid, binary->path);
    return (stat(path, &status) == 0 || stat(binary->path, &status) == 0) &&
           status.st_ino == binary->identity->inode && pc_file_version(&status) != binary->version;
}

struct pc_binary *pc_reach_renew(struct pc_reach *reach, struct pc_resolver *resolver,
                                 const struct pc_sideband *record)
{
    struct pc_binary *binary = maps_code(record) && record->time_ns && record->map.inode
                                   ? pc_resolver_binary_of(resolver, record)
                                   : NULL;
    if (!binary || !binary->version || !is_written_over(binary, record->pid))
        return binary;
    pc_binary_retire(&resolver->binaries, binary);
    pc_reach_meet(reach, resolver, record);
    return pc_resolver_binary_of(resolver, record);
}

void pc_reach_release(struct pc_reach *reach, struct pc_binaries *binaries)
{
    size_t kept = 0;
    for (size_t i = 0; i < reach->open.count; i++) {
        struct pc_open_file file = reach->open.items[i];
        if (file.releases_left == UINT_MAX && file.binary->used < binaries->epoch)
            file.releases_left = 2;
        if (file.releases_left != UINT_MAX && --file.releases_left == 0)
            pc_close(&file.binary->kept_fd);
        else
            reach->open.items[kept++] = file;
    }
    reach->open.count = kept;
    for (size_t i = 0, generating = 0; i < binaries->list.count; i++) {
        struct pc_binary *binary = binaries->list.items[i];
        struct pc_jit *jit = binary->jit;
        if (jit && (jit->map_fd >= 0 || jit->dump_fd >= 0) &&
            (binary->used < binaries->epoch || ++generating > reach->most_open / 2)) {
            pc_close(&jit->map_fd);
            pc_close(&jit->dump_fd);
        }
    }
}
