/* One dump on its way to a file: an output of its own, to which a stretch is played. */
#ifndef CORE_ROUTES_DUMP_H
#define CORE_ROUTES_DUMP_H

#include "core/routes/output.h"
#include "lib/files/dumps.h"
#include "lib/flight/replay.h"

struct pc_dump_file {
    struct pc_replay replay; /* the caller opens it */
    struct pc_output *output;
    struct pc_dump_names names;
    bool dated; /* it has those names; otherwise it is the recorder's `path` itself */
    uint64_t opened_ns, stepped_ns;
};

enum pc_dump_progress { PC_DUMP_GOES_ON, PC_DUMP_WAITS, PC_DUMP_WRITTEN };

/* With `wall_ns` 0, it writes the recorder's `path`. Close it even after a failure. */
int pc_dump_file_open(struct pc_dump_file *file, const struct pc_output *recorder, uint64_t wall_ns,
                      struct pcollect_error *error);
/* Does a few milliseconds of work, and never waits for the disk. Returns an enum pc_dump_progress
 * or a failure. With `hurried`, a disk that is full is not waited for. */
int pc_dump_file_step(struct pc_dump_file *file, bool hurried, struct pcollect_error *error);
/* Takes the result so far, and gives the final one. A dump that is not whole is removed. */
int pc_dump_file_close(struct pc_dump_file *file, int result, struct pcollect_error *error);

#endif
