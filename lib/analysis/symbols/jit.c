#include "lib/analysis/symbols/jit.h"

#include "lib/analysis/symbols/locate.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/stored_file.h"
#include "lib/recording/tasks.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_MAP_FILE = 1 << 30, TAIL_SIZE = 256, LOOKS = 8 };

/* The last number on a line of /proc/PID/status, or 0. */
static unsigned long last_number(const char *status, const char *label)
{
    unsigned long number = 0;
    char *at = strstr(status, label);
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t';)
        number = strtoul(at + 1, &at, 10);
    return number;
}

/* Nobody removes these files, so a process may find one that an earlier owner of its pid left. */
static bool predates_process(const struct stat *file, int pid)
{
    enum { START_FIELD = 22, SLACK_SECONDS = 2 };
    char path[32];
    struct pc_buffer facts = {0};
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    const char *at =
        pc_read_file(AT_FDCWD, path, &facts, 4096) == 0 ? strrchr(facts.data, ')') : NULL;
    for (int field = 2; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    uint64_t boot = (pc_clock_ns(CLOCK_REALTIME) - pc_clock_ns(CLOCK_BOOTTIME)) / PC_SECOND;
    bool older = at && (uint64_t)file->st_mtime + SLACK_SECONDS <
                           boot + strtoull(at, NULL, 10) / (uint64_t)sysconf(_SC_CLK_TCK);
    pc_buffer_free(&facts);
    return older;
}

/* A living process has the map in its own /tmp, under the pid that it has in its own namespace.
 * Anyone can leave a file there, so one that belongs to some other user gives -EPERM. */
static int open_map(const struct pc_binaries *binaries, int pid, struct stat *status)
{
    const struct pc_symbol_sources *sources = &binaries->sources;
    char path[PATH_MAX];
    struct pc_buffer facts = {0};
    snprintf(path, sizeof(path), "/proc/%d/status", pid);
    bool lives = !sources->symfs && pc_read_file(AT_FDCWD, path, &facts, 1 << 20) == 0;
    if (facts.failed) {
        pc_buffer_free(&facts);
        return -ENOMEM;
    }
    int fd = -ENOENT;
    if (lives) {
        snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%lu.map", pid,
                 last_number(facts.data, "\nNSpid:"));
        fd = pc_open_stored(AT_FDCWD, path, O_NOFOLLOW, status);
    }
    snprintf(path, sizeof(path), "%s/tmp/perf-%d.map", sources->symfs ?: "", pid);
    if (fd < 0)
        fd = pc_open_stored(AT_FDCWD, path, O_NOFOLLOW, status);
    if (fd >= 0 && lives && status->st_uid && status->st_uid != geteuid() &&
        status->st_uid != last_number(facts.data, "\nUid:")) {
        close(fd);
        fd = -EPERM;
    } else if (fd >= 0 && lives && predates_process(status, pid)) {
        close(fd);
        fd = -ESTALE;
    }
    pc_buffer_free(&facts);
    return fd;
}

/* Lines are "START SIZE NAME". One without its end is still being written: this returns it. */
static char *parse(char *text, struct pc_symbols *table)
{
    for (char *end; (end = strchr(text, '\n')); text = end + 1) {
        char *size_text, *name;
        *end = '\0';
        uint64_t start = strtoull(text, &size_text, 16), size = strtoull(size_text, &name, 16);
        if (size && *name == ' ' && name[1])
            pc_symbols_add(table, start, size, PC_RANK_LATEST, name + 1, strcspn(name + 1, "\r"));
    }
    return text;
}

/* Runtimes reuse memory: of overlapping entries, the one written last holds. */
static void drop_overwritten(struct pc_symbols *table)
{
    pc_symbols_order(table);
    struct pc_symbol *symbols = table->list.items;
    size_t kept = 0;
    for (size_t i = 0; i < table->list.count; i++) {
        if (!kept || symbols[i].start - symbols[kept - 1].start >= symbols[kept - 1].size)
            symbols[kept++] = symbols[i];
        else if (symbols[i].name > symbols[kept - 1].name)
            symbols[kept - 1] = symbols[i];
    }
    table->list.count = kept;
}

static struct pc_jit *jit_of(struct pc_binaries *binaries, struct pc_binary *binary)
{
    if (!binary->jit && (binary->jit = malloc(sizeof(*binary->jit))))
        *binary->jit = (struct pc_jit){.map_fd = -1, .dump_fd = -1};
    pc_allocated(binaries, binary->jit);
    return binary->jit;
}

static uint64_t hash_of_tail(int fd, uint64_t end)
{
    char tail[TAIL_SIZE] = {0};
    size_t size = end < sizeof(tail) ? (size_t)end : sizeof(tail);
    return pread(fd, tail, size, (off_t)(end - size)) == (ssize_t)size ? pc_hash(tail, size) : 0;
}

/* Most runtimes only append. Java writes its map anew each time that it is asked for one. */
static bool read_map(struct pc_binaries *binaries, struct pc_binary *binary,
                     const struct stat *status)
{
    struct pc_jit *jit = binary->jit;
    struct pc_buffer text = {0};
    bool rewritten =
        jit->map_length && (status->st_ino != jit->map_inode ||
                            hash_of_tail(jit->map_fd, jit->map_length) != jit->map_tail);
    if (rewritten) {
        pc_symbols_free(&binary->symbols);
        jit->map_length = 0;
    }
    if ((uint64_t)status->st_size == jit->map_length)
        return rewritten;
    size_t most = binaries->sources.most_symbol_bytes;
    most = most && most < LARGEST_MAP_FILE ? most : LARGEST_MAP_FILE;
    int result = (uint64_t)status->st_size > most ? -EFBIG
                 : lseek(jit->map_fd, (off_t)jit->map_length, SEEK_SET) < 0
                     ? -errno
                     : pc_read_all(jit->map_fd, &text, most);
    if (result < 0) {
        pc_binary_notice(binaries, binary, "%s",
                         result != -EFBIG          ? strerror(-result)
                         : most < LARGEST_MAP_FILE ? PC_SYMBOLS_TOO_LARGE
                                                   : "it is past the limit of 1 GiB");
    } else if (text.data) {
        jit->map_length += (size_t)(parse(text.data, &binary->symbols) - text.data);
        jit->map_inode = status->st_ino;
        jit->map_tail = hash_of_tail(jit->map_fd, jit->map_length);
        drop_overwritten(&binary->symbols);
    }
    pc_allocated(binaries, !text.failed && !binary->symbols.out_of_memory);
    pc_buffer_free(&text);
    return true;
}

static bool load_map(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct pc_jit *jit = binary->jit;
    struct stat status;
    int fd = open_map(binaries, binary->identity->jit_pid, &status);
    pc_allocated(binaries, fd != -ENOMEM);
    if (fd == -EPERM)
        pc_binary_notice(binaries, binary,
                         "it belongs neither to that process's user, nor to you or root");
    if (fd == -ESTALE)
        jit->stale_date = pc_file_version(&status);
    if (fd >= 0 && jit->stale_date == pc_file_version(&status))
        pc_close(&fd);
    /* Once the process has gone, a file under its pid in our own /tmp may be another's. */
    if (jit->map_fd >= 0 && pc_task_is_gone(binary->identity->jit_pid))
        pc_close(&fd);
    if (fd >= 0) {
        pc_close(&jit->map_fd);
        jit->map_fd = fd;
    }
    return jit->map_fd >= 0 && fstat(jit->map_fd, &status) == 0 &&
           read_map(binaries, binary, &status);
}

static int open_dump_under(const char *root, const struct pc_jit *jit, uint64_t inode)
{
    char path[2 * PATH_MAX];
    struct stat status;
    snprintf(path, sizeof(path), "%s%s", root, jit->dump_path);
    int fd = pc_open_stored(AT_FDCWD, path, 0, &status);
    if (fd >= 0 && inode && status.st_ino != inode)
        pc_close(&fd);
    return fd;
}

static bool load_dump(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct pc_jit *jit = binary->jit;
    const char *symfs = binaries->sources.symfs;
    char root[32];
    snprintf(root, sizeof(root), "/proc/%d/root", binary->identity->jit_pid);
    if (jit->dump_fd < 0 && !symfs)
        jit->dump_fd = open_dump_under(root, jit, jit->dump_inode);
    if (jit->dump_fd < 0)
        jit->dump_fd = open_dump_under(symfs ?: "", jit, symfs ? 0 : jit->dump_inode);
    jit->dump.most_bytes = binaries->sources.most_symbol_bytes;
    bool grew = jit->dump_fd >= 0 && pc_jitdump_read(&jit->dump, jit->dump_fd);
    if (jit->dump.problem)
        pc_binary_notice(binaries, binary, "%s", jit->dump.problem);
    else if (jit->dump_fd < 0 && !jit->dump.offset && !binary->stored)
        pc_binary_notice(binaries, binary, "its jitdump file has gone or been replaced");
    pc_allocated(binaries, !jit->dump.out_of_memory);
    return grew;
}

bool pc_jit_load(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct pc_jit *jit = jit_of(binaries, binary);
    if (!jit)
        return false;
    /* Most processes with generated code never write a map, and an agent would look all day. */
    bool rests = !binaries->storing && jit->misses > LOOKS && jit->misses % LOOKS;
    bool changed = !rests && load_map(binaries, binary);
    jit->misses = jit->map_fd >= 0 || !binaries->sources.live ? 0 : jit->misses + 1;
    jit->changes += (jit->dump_path && load_dump(binaries, binary)) || changed;
    if (!binaries->sources.live) {
        pc_close(&jit->map_fd);
        pc_close(&jit->dump_fd);
    }
    return changed;
}

bool pc_is_jitdump(const char *path)
{
    return strncmp(basename(path), "jit", 3) == 0 &&
           fnmatch("jit-[0-9]*.dump*", basename(path), 0) == 0;
}

void pc_jit_announce_dump(struct pc_binaries *binaries, struct pc_binary *binary, const char *path,
                          uint64_t inode)
{
    struct pc_jit *jit = jit_of(binaries, binary);
    if (!jit || (jit->dump_path && jit->dump_inode == inode && strcmp(jit->dump_path, path) == 0))
        return;
    pc_jitdump_free(&jit->dump);
    pc_close(&jit->dump_fd);
    jit->dump = (struct pc_jitdump){0};
    jit->dump_path = pc_arena_strdup(&binary->arena, path);
    jit->dump_inode = inode;
    binary->loaded = false;
    pc_allocated(binaries, jit->dump_path);
}

void pc_jit_explain(struct pc_binaries *binaries, struct pc_binary *binary,
                    const struct pc_space *space)
{
    static const char node[] = "run node with --perf-basic-prof, or with --perf-prof";
    static const struct {
        const char *file, *advice;
    } runtimes[] = {{"libjvm.so",
                     "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or ask "
                     "it with jcmd PID Compiler.perfmap; stacks need -XX:+PreserveFramePointer"},
                    {"node", node},
                    {"nodejs", node},
                    {"libnode.so*", node},
                    {"libcoreclr.so", "run .NET with DOTNET_PerfMapEnabled=1"}};
    struct pc_jit *jit = binary->jit;
    if (!jit || jit->explained || jit->map_length || jit->dump.offset || binary->stored)
        return;
    jit->explained = true;
    for (size_t i = 0; i < space->count; i++)
        for (size_t r = 0; r < PC_COUNT(runtimes); r++)
            if (fnmatch(runtimes[r].file, space->mappings[i].binary->name, 0) == 0)
                pc_binary_notice(binaries, binary, "%s", runtimes[r].advice);
}

void pc_jit_free(struct pc_jit *jit)
{
    if (!jit)
        return;
    pc_close(&jit->map_fd);
    pc_close(&jit->dump_fd);
    pc_jitdump_free(&jit->dump);
    free(jit);
}
