#include "cli/view/symbols/jit.h"

#include "support/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_MAP_FILE = 1 << 30 };

/* The pid that a process has in its own namespace, or 0 if it has ended. */
static long inner_pid(int pid)
{
    char path[32];
    struct pc_buffer status = {0};
    long inner = 0;
    snprintf(path, sizeof(path), "/proc/%d/status", pid);
    char *at = pc_read_file(AT_FDCWD, path, &status, 1 << 20) == 0 ? strstr(status.data, "\nNSpid:")
                                                                   : NULL;
    for (at = at ? strchr(at, ':') + 1 : NULL; at && *at == '\t';)
        inner = strtol(at + 1, &at, 10);
    pc_buffer_free(&status);
    return inner;
}

static int open_map(const struct pc_symbol_sources *sources, int pid, struct stat *status)
{
    char path[PATH_MAX];
    long inner = sources->symfs ? 0 : inner_pid(pid);
    snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%ld.map", pid, inner);
    int fd = inner ? pc_open_regular(path, O_NOFOLLOW, status) : -1;
    if (fd >= 0)
        return fd;
    snprintf(path, sizeof(path), "%s/tmp/perf-%d.map", sources->symfs ?: "", pid);
    return pc_open_regular(path, O_NOFOLLOW, status);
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

bool pc_jit_load(const struct pc_symbol_sources *sources, struct pc_binary *binary)
{
    struct stat status;
    int fd = open_map(sources, binary->identity->jit_pid, &status);
    if (fd < 0)
        return false;
    struct pc_buffer text = {0};
    bool changed = (uint64_t)status.st_size != binary->source_size;
    int result = changed ? pc_read_all(fd, &text, LARGEST_MAP_FILE) : 0;
    close(fd);
    if (result < 0) {
        pc_binary_notice(binary, "%s", strerror(-result));
    } else if (changed) {
        binary->source_size = (uint64_t)status.st_size;
        pc_symbols_free(&binary->symbols);
        parse(text.data, &binary->symbols);
        drop_overwritten(&binary->symbols);
    }
    pc_buffer_free(&text);
    return changed;
}
