#include "lib/base/process_bits.h"

#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { START_OF_CODE_FIELD = 26 }; /* of /proc/PID/stat, from 1; the stack is two further on */

/* The stack tells, as reading the program's file could mean waiting for a disk. */
static enum pc_process_bits examine(const char *path)
{
    char stat[1024];
    int length = pc_read_text(AT_FDCWD, path, stat, sizeof(stat));
    if (length < 0)
        return length == -ENOENT || length == -ESRCH ? PC_PROCESS_GONE : PC_PROCESS_HIDDEN;
    char *at = strrchr(stat, ')');
    bool ended = at && strncmp(at, ") Z", 3) == 0;
    for (int field = 2; at && field < START_OF_CODE_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (!at || ended)
        return PC_PROCESS_GONE;
    uint64_t start_of_code = strtoull(at, &at, 10);
    strtoull(at, &at, 10);
    uint64_t stack = strtoull(at, NULL, 10);
    if (start_of_code == 1) /* as the kernel shows it to who may not look */
        return PC_PROCESS_HIDDEN;
    return stack && stack <= UINT32_MAX ? PC_PROCESS_32_BIT : PC_PROCESS_NATIVE;
}

static int examine_thread(void *folder, const struct dirent *entry)
{
    char path[sizeof(entry->d_name) + 64];
    snprintf(path, sizeof(path), "%.32s/%s/stat", (const char *)folder, entry->d_name);
    return (int)examine(path);
}

/* A first thread that has ended shows no addresses, but another may still run. */
enum pc_process_bits pc_process_bits(pid_t pid)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    int bits = (int)examine(path);
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    if (bits == PC_PROCESS_GONE)
        bits = pc_list_directory(AT_FDCWD, path, examine_thread, path);
    return bits < 0 ? PC_PROCESS_GONE : (enum pc_process_bits)bits;
}
