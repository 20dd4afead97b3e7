/* Keeps the files of a live run in reach. A sample is named some time after it was taken, and by
 * then its program may have been deleted, or its container may have gone. */
#ifndef LIB_ANALYSIS_NAMING_REACH_H
#define LIB_ANALYSIS_NAMING_REACH_H

#include "lib/analysis/profile/resolver.h"

#include <sys/types.h>

struct pc_open_file {
    struct pc_binary *binary;
    unsigned releases_left; /* UINT_MAX: for as long as it is mapped */
};

struct pc_reach {
    bool may_read; /* there is time to read a file's symbols at once */
    bool unwinds;  /* and they will need its rules too */
    size_t most_open;
    dev_t root_device;
    ino_t root_inode;
    int32_t native_pid;                  /* the last that was found to have our root */
    size_t neighbours;                   /* so far */
    PC_VECTOR(struct pc_open_file) open; /* the oldest first */
};

void pc_reach_init(struct pc_reach *reach, bool may_read);
void pc_reach_free(struct pc_reach *reach);

/* For each record that is not a sample, as soon as it has come, in any order. */
void pc_reach_meet(struct pc_reach *reach, struct pc_resolver *resolver,
                   const struct pc_sideband *record);
/* For the same in the order of time, before the resolver gets it. A file with no build id that
 * has been written over becomes a new binary. Returns the binary of such a file's map, or NULL. */
struct pc_binary *pc_reach_renew(struct pc_reach *reach, struct pc_resolver *resolver,
                                 const struct pc_sideband *record);
/* After each pc_resolver_sweep, which must keep binaries for longer than until the next: closes
 * what is no longer needed. */
void pc_reach_release(struct pc_reach *reach, struct pc_binaries *binaries);

#endif
