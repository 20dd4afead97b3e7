/* Copies what planning reads from this machine's sysfs and tracefs. */
#include "core/engine/engine.h"
#include "lib/base/cpuid.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/tsc.h"
#include "lib/files/path.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_FILE = 256 << 20 };

/* Each part of a path is a glob, or names parted by "|". */
static const char *const machine_files[] = {
    PC_PMU_DIRECTORY "/*/type|cpus|cpumask|associated_cpus|alias|identifier",
    PC_PMU_DIRECTORY "/*/format|events|event_descs|caps/*",
    "devices/system/cpu/online|possible|present|isolated",
    "devices/system/cpu/cpu[0-9]*/topology/core_id|cluster_id|die_id|physical_package_id",
    "devices/system/cpu/cpu[0-9]*/cache/index3/id",
    "devices/system/cpu/cpu[0-9]*/regs/identification/midr_el1",
    "devices/system/node/node[0-9]*/cpulist",
    PC_CPU_ID_FILE "|" PC_TSC_RATE_FILE,
};

static const struct {
    const char *files, *what;
} tracefs_files[] = {
    {PC_TRACING_DIRECTORY "/events/*/*/id|format", "tracepoints"},
    {PC_TRACING_DIRECTORY "/available_filter_functions", "ftrace functions"},
};

struct snapshot {
    struct pc_sysfs *sysfs;
    struct pcollect_error *error;
    int root;
    struct pc_buffer text;
    bool denied; /* something could not be read for lack of permission */
};

/* One directory on the way down. Its copy is made only once a file needs it. */
struct level {
    struct snapshot *snapshot;
    struct level *parent;
    const char *name, *pattern; /* the pattern is what is left to match within it */
    char path[PATH_MAX];
    int copy;
};

static int make_directory(int parent, const char *name)
{
    if (mkdirat(parent, name, 0777) < 0 && errno != EEXIST)
        return -errno;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

static int copy_of(struct level *level)
{
    if (level->copy < 0) {
        int parent = copy_of(level->parent);
        level->copy = parent < 0 ? parent : make_directory(parent, level->name);
    }
    return level->copy;
}

static int write_file(int directory, const char *name, const char *text, size_t length)
{
    if (directory < 0)
        return directory;
    int fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    int result = pc_write_all(fd, text, length);
    return close(fd) < 0 && result == 0 ? -errno : result;
}

/* What is not there, or may not be read, is left out. */
static int skip_or_fail(const struct level *level, int code)
{
    level->snapshot->denied |= code == -EACCES || code == -EPERM;
    if (code == -EACCES || code == -EPERM || code == -ENOENT || code == -ENOTDIR ||
        code == -EISDIR || code == -ENODEV)
        return 0;
    return pc_fail_system(level->snapshot->error, code, "cannot read %s in sysfs", level->path);
}

static int copy_file(struct level *file)
{
    struct snapshot *snapshot = file->snapshot;
    snapshot->text.length = 0;
    int result = pc_sysfs_read_file(snapshot->sysfs, file->path, &snapshot->text, LARGEST_FILE);
    if (result < 0)
        return skip_or_fail(file, result);
    result =
        write_file(copy_of(file->parent), file->name, snapshot->text.data, snapshot->text.length);
    return result < 0 ? pc_fail_system(snapshot->error, result, "cannot write %s", file->path) : 0;
}

static int copy_within(struct level *level);

static int copy_entry(struct level *parent, const char *name)
{
    const char *slash = strchr(parent->pattern, '/');
    struct level level = {.snapshot = parent->snapshot,
                          .parent = parent,
                          .name = name,
                          .pattern = slash ? slash + 1 : NULL,
                          .copy = -1};
    if (snprintf(level.path, sizeof(level.path), "%s%s%s", parent->path, *parent->path ? "/" : "",
                 name) >= PATH_MAX)
        return 0;
    int result = slash ? copy_within(&level) : copy_file(&level);
    pc_close(&level.copy);
    return result;
}

struct listing {
    struct level *level;
    const char *glob;
    int result;
};

static int copy_match(void *context, const char *name)
{
    struct listing *listing = context;
    if (fnmatch(listing->glob, name, 0) == 0)
        listing->result = copy_entry(listing->level, name);
    return listing->result;
}

static int copy_within(struct level *level)
{
    char part[NAME_MAX + 1], *rest = part;
    snprintf(part, sizeof(part), "%.*s", (int)strcspn(level->pattern, "/"), level->pattern);
    if (strchr(part, '*')) {
        struct listing listing = {level, part, 0};
        int result = pc_sysfs_list(level->snapshot->sysfs, level->path, copy_match, &listing);
        return listing.result ?: result < 0 ? skip_or_fail(level, result) : 0;
    }
    int result = 0;
    while (result == 0 && rest)
        result = copy_entry(level, strsep(&rest, "|"));
    return result;
}

static int copy_files(struct snapshot *snapshot, const char *pattern)
{
    return copy_within(
        &(struct level){.snapshot = snapshot, .pattern = pattern, .copy = snapshot->root});
}

static int write_cpu_id(struct snapshot *snapshot)
{
    char id[PC_LONGEST_CPU_ID + 1];
    int result = pc_cpu_id(id);
    size_t length = strlen(id);
    id[length] = '\n';
    if (result == 0 && length)
        result = write_file(snapshot->root, PC_CPU_ID_FILE, id, length + 1);
    return result < 0 ? pc_fail_system(snapshot->error, result, "cannot write " PC_CPU_ID_FILE) : 0;
}

static int write_tsc_rate(struct snapshot *snapshot)
{
    char text[32];
    unsigned long long rate = pc_tsc_rate();
    int length = snprintf(text, sizeof(text), "%llu\n", rate);
    int result = rate ? write_file(snapshot->root, PC_TSC_RATE_FILE, text, (size_t)length) : 0;
    return result < 0 ? pc_fail_system(snapshot->error, result, "cannot write " PC_TSC_RATE_FILE)
                      : 0;
}

static int copy_machine(struct snapshot *snapshot, const struct pc_context *context)
{
    int result = snapshot->sysfs->live ? write_cpu_id(snapshot) ?: write_tsc_rate(snapshot) : 0;
    for (size_t i = 0; result == 0 && i < PC_COUNT(machine_files); i++)
        result = copy_files(snapshot, machine_files[i]);
    for (size_t i = 0; result == 0 && i < PC_COUNT(tracefs_files); i++) {
        snapshot->denied = false;
        result = copy_files(snapshot, tracefs_files[i].files);
        if (snapshot->denied)
            pc_log(context, PCOLLECT_LOG_WARNING,
                   "the snapshot has no %s, as the kernel does not let this user read them",
                   tracefs_files[i].what);
    }
    return result;
}

static int refuse_entry(void *context, const struct dirent *entry)
{
    (void)context, (void)entry;
    return -ENOTEMPTY;
}

/* Files left from another machine would mix with this one's, so the directory must be empty. */
static int open_destination(const char *directory, struct pcollect_error *error)
{
    char trimmed[PATH_MAX + sizeof("/" PC_CPU_ID_FILE)];
    size_t length = strlen(directory);
    while (length > 1 && directory[length - 1] == '/')
        length--;
    length = length < PATH_MAX ? length : PATH_MAX;
    snprintf(trimmed, sizeof(trimmed), "%.*s", (int)length, directory);
    struct pc_path path;
    int root = pc_path_resolve(&path, trimmed, error);
    bool exists = root == -EISDIR;
    if (exists) { /* paths lead to files, so take that of one in it */
        pc_path_close(&path);
        snprintf(trimmed + length, sizeof(trimmed) - length, "/" PC_CPU_ID_FILE);
        root = pc_path_resolve(&path, trimmed, error);
    }
    if (root >= 0) {
        root = make_directory(path.directory, exists ? "." : path.name);
        int result = root < 0 ? root : pc_list_directory(root, ".", refuse_entry, NULL);
        if (result < 0) {
            pc_close(&root);
            root = pc_fail_system(error, result, "a snapshot needs a new or empty directory");
        }
    }
    pc_path_close(&path);
    return root;
}

int pcollect_engine_snapshot(struct pcollect_engine *engine, const char *directory,
                             struct pcollect_error *error)
{
    struct snapshot snapshot = {.sysfs = &engine->context.sysfs,
                                .error = error,
                                .root = open_destination(directory, error)};
    int result = snapshot.root < 0 ? snapshot.root : copy_machine(&snapshot, &engine->context);
    pc_close(&snapshot.root);
    pc_buffer_free(&snapshot.text);
    return result < 0 ? pc_fail_at(error, result, "%s", directory) : 0;
}
