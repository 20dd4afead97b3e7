#include "lib/recording/processes.h"

#include "lib/base/arena.h"
#include "lib/base/build_id.h"
#include "lib/base/file.h"
#include "lib/base/map.h"
#include "lib/base/stored_file.h"
#include "lib/base/vector.h"
#include "lib/recording/record_build.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { LARGEST_LIST = 256 << 20 };

/* The part of a map record that says which file it is, in either of its forms. */
union file_identity {
    struct {
        uint32_t major, minor;
        uint64_t inode, generation;
    } place;
    struct {
        uint8_t length, reserved[3], bytes[PC_BUILD_ID_SIZE];
    } build_id;
};

struct known_file {
    union file_identity key, identity;
    bool has_build_id;
};

struct mapping {
    uint64_t start, end, offset;
    uint32_t protection, flags;
    union file_identity file;
    const char *path;
};

struct scan {
    const struct pc_process_listing *listing;
    struct pc_buffer *out;
    struct pc_buffer text;
    struct pc_arena arena;
    struct pc_map files;
    PC_VECTOR(pid_t) queue;
    pid_t pid, live_tid;
    int directory;
};

static int end_record(struct scan *scan, size_t start)
{
    pc_record_end(scan->out, start, &(struct pc_sample_id){.id = scan->listing->event_id});
    return scan->out->failed ? -ENOMEM : 0;
}

/* Gives "" for a file that cannot be read, and NULL if memory ran out. */
static char *read_list(struct scan *scan, int directory, const char *path)
{
    scan->text.length = 0;
    if (pc_read_file(directory, path, &scan->text, LARGEST_LIST) < 0)
        scan->text.length = 0;
    return pc_buffer_string(&scan->text);
}

static int queue_listed(struct scan *scan, const char *list)
{
    char *end;
    for (long pid; list && (pid = strtol(list, &end, 10)) > 0; list = end)
        if (PC_PUSH(&scan->queue, (pid_t)pid) < 0)
            return -ENOMEM;
    return list ? 0 : -ENOMEM;
}

static int queue_children(struct scan *scan, pid_t pid, pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
    return queue_listed(scan, read_list(scan, AT_FDCWD, path));
}

static int put_thread(void *context, const struct dirent *entry)
{
    struct scan *scan = context;
    pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
    char path[64], name[128];
    snprintf(path, sizeof path, "task/%d/comm", tid);
    if (pc_read_text(scan->directory, path, name, sizeof name) < 0)
        return 0;
    name[15] = '\0'; /* the longest that the kernel reports, and that perf expects */
    scan->live_tid = tid;
    scan->listing->on_thread(scan->listing->context, scan->pid, tid);
    size_t start = pc_record_begin(scan->out, PERF_RECORD_COMM, 0);
    pc_put_u32(scan->out, (uint32_t)scan->pid);
    pc_put_u32(scan->out, (uint32_t)tid);
    pc_put_text(scan->out, name);
    return end_record(scan, start)
               ?: scan->listing->with_descendants ? queue_children(scan, scan->pid, tid)
                                                  : 0;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". */
static bool parse_mapping(char *line, struct mapping *mapping)
{
    const char *access = strchr(line, ' ');
    char *at;
    if (!access || strnlen(access, 6) < 6)
        return false;
    *mapping = (struct mapping){.start = strtoull(line, &at, 16)};
    mapping->end = strtoull(at + 1, NULL, 16);
    mapping->protection = (access[3] == 'x' ? PROT_EXEC : 0) | (access[1] == 'r' ? PROT_READ : 0) |
                          (access[2] == 'w' ? PROT_WRITE : 0);
    mapping->flags = access[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mapping->offset = strtoull(access + 5, &at, 16);
    mapping->file.place.major = (uint32_t)strtoul(at, &at, 16);
    mapping->file.place.minor = (uint32_t)strtoul(at + (*at == ':'), &at, 16);
    mapping->file.place.inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    mapping->path = *at ? at : "//anon";
    return true;
}

static bool is_of_use(const struct mapping *mapping, bool data_too)
{
    return (mapping->protection & PROT_EXEC) ||
           (data_too && mapping->file.place.inode && mapping->flags == MAP_PRIVATE);
}

/* Anonymous code that fills a hole in a file's mappings is that file's text, moved to huge pages.
 */
static void restore_moved_text(const struct mapping *before, struct mapping *code,
                               const struct mapping *after)
{
    uint64_t length = code->end - code->start;
    uint64_t offset = before->offset + (before->end - before->start);
    bool anonymous = !code->file.place.inode || strncmp(code->path, "/anon_hugepage", 14) == 0;
    if (!anonymous || !(code->protection & PROT_EXEC) || !before->file.place.inode ||
        before->end != code->start || code->end != after->start ||
        memcmp(&before->file, &after->file, sizeof before->file) != 0)
        return;
    if (before->protection & PROT_EXEC || after->offset == offset + length)
        code->offset = offset;
    else if (after->protection & PROT_EXEC && after->offset >= length)
        code->offset = after->offset - length;
    else
        return;
    code->file = before->file;
    code->path = before->path;
}

/* Only the privileged may follow map_files. The path may lead to another file by now. */
static int open_mapped_file(const struct scan *scan, const struct mapping *mapping)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "map_files/%llx-%llx", (unsigned long long)mapping->start,
             (unsigned long long)mapping->end);
    int fd = pc_open_stored(scan->directory, path, 0, &status);
    if (fd >= 0)
        return fd;
    snprintf(path, sizeof path, "root%s", mapping->path);
    fd = pc_open_stored(scan->directory, path, 0, &status);
    if (fd >= 0 && status.st_ino != mapping->file.place.inode)
        pc_close(&fd);
    return fd;
}

static const struct known_file *identify(struct scan *scan, const struct mapping *mapping)
{
    struct known_file *file = pc_map_get(&scan->files, &mapping->file, sizeof mapping->file);
    if (file)
        return file;
    if (!(file = PC_NEW(&scan->arena, struct known_file, 1)))
        return NULL;
    int fd = mapping->file.place.inode ? open_mapped_file(scan, mapping) : -1;
    if (fd >= 0)
        file->identity.build_id.length =
            (uint8_t)pc_build_id_of_elf(fd, file->identity.build_id.bytes);
    pc_close(&fd);
    file->key = mapping->file;
    file->has_build_id = file->identity.build_id.length;
    if (!file->has_build_id)
        file->identity = mapping->file;
    return pc_map_put(&scan->files, &file->key, sizeof file->key, file) < 0 ? NULL : file;
}

static int put_mapping(struct scan *scan, const struct mapping *mapping)
{
    const struct known_file *file = identify(scan, mapping);
    if (!file)
        return -ENOMEM;
    size_t start = pc_record_begin(
        scan->out, PERF_RECORD_MMAP2,
        PERF_RECORD_MISC_USER | (mapping->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA) |
            (file->has_build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));
    pc_put_u32(scan->out, (uint32_t)scan->pid);
    pc_put_u32(scan->out, (uint32_t)scan->pid);
    pc_put_u64(scan->out, mapping->start);
    pc_put_u64(scan->out, mapping->end - mapping->start);
    pc_put_u64(scan->out, mapping->offset);
    pc_buffer_append(scan->out, &file->identity, sizeof file->identity);
    pc_put_u32(scan->out, mapping->protection);
    pc_put_u32(scan->out, mapping->flags);
    pc_put_text(scan->out, mapping->path);
    return end_record(scan, start);
}

static int put_mappings(struct scan *scan)
{
    char *rest = read_list(scan, scan->directory, "maps");
    if (rest && !*rest && scan->live_tid != scan->pid) { /* the first thread has ended */
        char path[64];
        snprintf(path, sizeof path, "task/%d/maps", scan->live_tid);
        rest = read_list(scan, scan->directory, path);
    }
    int result = rest ? 0 : -ENOMEM;
    struct mapping none = {.path = ""}, before = none, mapping = none, after;
    for (bool more = true; result == 0 && more; before = mapping, mapping = after) {
        after = none;
        more = rest && parse_mapping(strsep(&rest, "\n"), &after);
        restore_moved_text(&before, &mapping, &after);
        if (is_of_use(&mapping, scan->listing->with_data_maps))
            result = put_mapping(scan, &mapping);
    }
    return result;
}

static int put_process(struct scan *scan, pid_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    scan->pid = scan->live_tid = pid;
    scan->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (scan->directory < 0)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -errno : 0;
    int result = pc_list_directory(scan->directory, "task", put_thread, scan);
    if (result != -ENOMEM)
        result = put_mappings(scan);
    pc_close(&scan->directory);
    return result;
}

static int queue_entry(void *scan, const struct dirent *entry)
{
    return queue_listed(scan, entry->d_name);
}

/* Users give the number of any thread where a process is meant. */
static int queue_process_of(struct scan *scan, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    const char *status = read_list(scan, AT_FDCWD, path);
    const char *line = status ? strstr(status, "\nTgid:") : NULL;
    return line ? queue_listed(scan, line + strlen("\nTgid:")) : status ? 0 : -ENOMEM;
}

/* Unless `result` says that the queuing failed. Either way, it ends the scan. */
static int put_queued(struct scan *scan, int result)
{
    for (size_t i = 0; result == 0 && i < scan->queue.count; i++)
        result = put_process(scan, scan->queue.items[i]);
    free(scan->queue.items);
    pc_map_free(&scan->files);
    pc_arena_free(&scan->arena);
    pc_buffer_free(&scan->text);
    return result;
}

int pc_record_all_processes(const struct pc_process_listing *listing)
{
    struct scan scan = {.listing = listing, .out = listing->out};
    return put_queued(&scan, pc_list_directory(AT_FDCWD, "/proc", queue_entry, &scan));
}

int pc_record_processes_of(const struct pc_process_listing *listing, const pid_t *threads,
                           size_t count)
{
    struct scan scan = {.listing = listing, .out = listing->out};
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = queue_process_of(&scan, threads[i]);
    return put_queued(&scan, result);
}

int pc_record_children_of(const struct pc_process_listing *listing, pid_t pid, pid_t tid)
{
    struct scan scan = {.listing = listing, .out = listing->out};
    return put_queued(&scan, queue_children(&scan, pid, tid));
}
