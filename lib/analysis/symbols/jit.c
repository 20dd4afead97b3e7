#include "lib/analysis/symbols/jit.h"

#include "lib/base/file.h"
#include "lib/base/stored_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_MAP_FILE = 1 << 30 };

/* The last number on a line of /proc/PID/status, or 0. */
static unsigned long last_number(const char *status, const char *label)
{
    unsigned long number = 0;
    char *at = strstr(status, label);
    for (at = at ? at + strlen(label) : NULL; at && *at == '\t';)
        number = strtoul(at + 1, &at, 10);
    return number;
}

/* A living process has the map in its own /tmp, under the pid that it has in its own namespace.
 * Anyone can leave a file there, so one that belongs to some other user gives -EPERM. */
static int open_map(const struct pc_symbol_sources *sources, int pid, struct stat *status)
{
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
    }
    pc_buffer_free(&facts);
    return fd;
}

/* Lines are "START SIZE NAME". One without its end is still being written. */
static void parse(char *text, struct pc_symbols *table)
{
    for (char *end; (end = strchr(text, '\n')); text = end + 1) {
        char *size_text, *name;
        *end = '\0';
        uint64_t start = strtoull(text, &size_text, 16), size = strtoull(size_text, &name, 16);
        if (size && *name == ' ' && name[1])
            pc_symbols_add(table, start, size, PC_RANK_LATEST, name + 1, strcspn(name + 1, "\r"));
    }
}

static int by_address(const void *a, const void *b)
{
    return PC_COMPARE(((const struct pc_symbol *)a)->start, ((const struct pc_symbol *)b)->start);
}

/* Runtimes reuse memory: of overlapping entries, the one written last holds. */
static void drop_overwritten(struct pc_symbols *table)
{
    PC_SORT(&table->list, by_address);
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

bool pc_jit_load(struct pc_binaries *binaries, struct pc_binary *binary)
{
    struct stat status;
    int fd = open_map(&binaries->sources, binary->identity->jit_pid, &status);
    pc_allocated(binaries, fd != -ENOMEM);
    if (fd == -EPERM)
        pc_binary_notice(binaries, binary,
                         "it belongs neither to that process's user, nor to you or root");
    if (fd < 0)
        return false;
    struct pc_buffer text = {0};
    bool changed = (uint64_t)status.st_size != binary->source_size;
    int result = status.st_size > LARGEST_MAP_FILE ? -EFBIG
                 : changed                         ? pc_read_all(fd, &text, LARGEST_MAP_FILE)
                                                   : 0;
    close(fd);
    if (result < 0) {
        pc_binary_notice(binaries, binary, "%s",
                         result == -EFBIG ? "it is past the limit of 1 GiB" : strerror(-result));
    } else if (changed) {
        binary->source_size = (uint64_t)status.st_size;
        pc_symbols_free(&binary->symbols);
        parse(text.data, &binary->symbols);
        drop_overwritten(&binary->symbols);
    }
    pc_allocated(binaries, !text.failed && !binary->symbols.out_of_memory);
    pc_buffer_free(&text);
    return changed;
}
