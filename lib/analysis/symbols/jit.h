/* The files in which runtimes name the code that they generate: /tmp/perf-PID.map, and jitdump. */
#ifndef LIB_ANALYSIS_SYMBOLS_JIT_H
#define LIB_ANALYSIS_SYMBOLS_JIT_H

#include "lib/analysis/symbols/jitdump.h"
#include "lib/analysis/symbols/space.h"

struct pc_jit {
    /* Both files stay open in a live run, so that they outlast their container. */
    int map_fd, dump_fd;
    unsigned misses;                /* epochs in a row in which a live run had no map */
    uint64_t map_inode, map_length; /* how much of it has been parsed */
    uint64_t map_tail;              /* a hash of the end of that, to notice a rewrite */
    uint64_t stale_date;            /* of a map that is an earlier process's, or 0 */
    const char *dump_path;
    uint64_t dump_inode;
    struct pc_jitdump dump;
    uint64_t changes; /* how often either has brought news */
    bool ended;       /* the process had, before they were last read */
    bool explained;
};

/* A runtime announces its dump by mapping it. */
bool pc_is_jitdump(const char *path);
void pc_jit_announce_dump(struct pc_binaries *binaries, struct pc_binary *binary, const char *path,
                          uint64_t inode);

/* Reads what the files have gained, and tells if the binary's symbols have changed. */
bool pc_jit_load(struct pc_binaries *binaries, struct pc_binary *binary);
void pc_jit_free(struct pc_jit *jit);

static inline bool pc_jit_find_dumped(const struct pc_binary *binary, uint64_t address,
                                      uint64_t time_ns, struct pc_placed_code *code)
{
    return binary->jit && pc_jitdump_find(&binary->jit->dump, address, time_ns, code);
}

/* For code without a name: if the process runs a known runtime that has named nothing, the binary
 * gets a notice with the flag that it needs. */
void pc_jit_explain(struct pc_binaries *binaries, struct pc_binary *binary,
                    const struct pc_space *space);

#endif
