/* The jit-PID.dump files in which runtimes log each function that they generate, with the time.
 * A zeroed struct has read nothing. */
#ifndef LIB_ANALYSIS_SYMBOLS_JITDUMP_H
#define LIB_ANALYSIS_SYMBOLS_JITDUMP_H

#include "lib/analysis/symbols/table.h"

struct pc_dumped_function {
    uint64_t start, end, time_ns;
    uint64_t reach; /* the highest end among this one and those before it */
    uint64_t index; /* by which the runtime refers to it */
    size_t name;    /* offset in `names` */
};

struct pc_jitdump {
    PC_VECTOR(struct pc_dumped_function) functions; /* by address */
    struct pc_buffer names;
    uint64_t offset;    /* of the next record */
    uint64_t latest_ns; /* of any record */
    size_t most_bytes;  /* of functions and names; 0: the usual limits */
    bool swapped, untimed;
    const char *problem; /* why no more is read, or NULL */
    bool out_of_memory;
};

/* Reads the whole records that the file has gained, and tells if there were any. */
bool pc_jitdump_read(struct pc_jitdump *dump, int fd);
/* The name lasts until the next read. */
bool pc_jitdump_find(const struct pc_jitdump *dump, uint64_t address, uint64_t time_ns,
                     struct pc_placed_code *code);
void pc_jitdump_free(struct pc_jitdump *dump);

#endif
