/*
 * Whoever closes the last descriptor of a tracepoint waits 10 to 50 ms, asleep, and the kernel
 * takes them one at a time: half a minute for all system calls. So a child keeps a copy of each
 * descriptor until ours are closed, and does the waiting as it exits.
 */
#include "cli/teardown.h"

#include "lib/base/file.h"
#include "lib/base/vector.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORTH_A_CHILD = 16 }; /* tracepoints */

typedef PC_VECTOR(int) descriptors;

static int note_unless_event(void *others, const struct dirent *entry)
{
    char path[sizeof(entry->d_name) + 16], target[32] = "";
    snprintf(path, sizeof(path), "/proc/self/fd/%s", entry->d_name);
    if (readlink(path, target, sizeof(target) - 1) > 0 &&
        strcmp(target, "anon_inode:[perf_event]") == 0)
        return 0;
    return PC_PUSH((descriptors *)others, (int)strtol(entry->d_name, NULL, 10));
}

/* It must hold no pipe, file or directory that someone may be waiting for. */
static _Noreturn void outlast_parent(int parent_done)
{
    descriptors others = {0};
    char byte;
    if (chdir("/") < 0 || pc_list_directory(AT_FDCWD, "/proc/self/fd", note_unless_event, &others))
        _exit(1);
    for (size_t i = 0; i < others.count; i++)
        if (others.items[i] != parent_done)
            close(others.items[i]);
    _exit(read(parent_done, &byte, 1) != 0);
}

void pc_tear_down(struct pcollect_engine *engine)
{
    int ends[2] = {-1, -1};
    if (engine && pcollect_engine_tracepoints(engine) >= WORTH_A_CHILD &&
        pipe2(ends, O_CLOEXEC) == 0 && fork() == 0)
        outlast_parent(ends[0]);
    pcollect_engine_free(engine);
    pc_close(&ends[0]);
    pc_close(&ends[1]);
}
