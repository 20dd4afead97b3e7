/*
 * All that one job has in the kernel: maps, programs and their attachments. Only descriptors and
 * mappings hold them, so nothing outlasts the process, however that ends.
 *
 * A failure is a negative errno, and host->fail has been given the reason.
 */
#ifndef PLUGINS_WAYS_KERNEL_OBJECTS_H
#define PLUGINS_WAYS_KERNEL_OBJECTS_H

#include "plugins/ways/kernel/code.h"

#include <pcollect/plugin.h>

/* Zeroed memory that programs and pcollect share. Its `memory` is NULL until it is made. */
struct pc_region {
    int fd; /* for pc_set_address, and closed once all programs are loaded */
    void *memory;
    size_t size;
};

struct pc_objects {
    const struct pcollect_host *host;
    bool only_loads; /* no tracepoint is opened, and no program attached */
    PC_VECTOR(int) attachments, programs, maps;
    PC_VECTOR(struct pc_region) mappings;
};

void pc_objects_finish_loading(struct pc_objects *objects);
void pc_objects_free(struct pc_objects *objects);

int pc_make_region(struct pc_objects *objects, size_t size, struct pc_region *region);
/* Returns its descriptor. */
int pc_make_map(struct pc_objects *objects, enum bpf_map_type type, size_t key_size,
                size_t value_size, size_t capacity);
int pc_share_map(struct pc_objects *objects, int map, size_t offset, size_t size, int protection,
                 void **memory);
/* The key after `key` in a hash map, or with NULL its first. False if there is none. */
bool pc_next_in_map(int map, const void *key, void *next);

/* Returns the program's descriptor. */
int pc_load_program(struct pc_objects *objects, struct pc_code *code, enum bpf_prog_type type);
int pc_attach_raw(struct pc_objects *objects, int program, const char *event);
/* Returns a perf event that counts nothing, for pc_attach_to_event. */
int pc_open_tracepoint(struct pc_objects *objects, uint64_t id);
int pc_attach_to_event(struct pc_objects *objects, int program, int event);

/* Runs a raw program once, in whichever task is on that CPU, or with -1 in the caller. It gives no
 * reason for a failure. */
int pc_run_program(int program, int cpu, uint32_t *result);
/* How often the kernel has not run it, because another was running on that CPU. */
uint64_t pc_count_skipped_runs(int program);

#endif
