/* What becomes of a file that is already at an output's path, and of one that is full.
 * Earlier files are NAME.1, the newest, to NAME.keep. Failures are negative errnos. */
#ifndef LIB_FILES_ROTATION_H
#define LIB_FILES_ROTATION_H

#include "lib/base/buffer.h"
#include "lib/files/destination.h"

/* The file that a run continues. All zero if it starts a new one. */
struct pc_inheritance {
    uint64_t size, age_ns;
    const char *ending; /* what its last line lacks, or NULL */
    bool displaced;     /* it had another header, and was moved aside */
};

/* The run has started: empties the file, moves it aside, or continues it. */
int pc_take_over_file(struct pc_destination *destination, const struct pc_buffer *header,
                      struct pc_inheritance *inheritance);

/* These move the file aside, and the next write makes a new one. A file that is displaced, because
 * it cannot be continued, is kept whatever `keep` says. */
int pc_rotate_file(struct pc_destination *destination);
int pc_displace_file(struct pc_destination *destination);

/* False if there is no earlier file to remove. */
bool pc_remove_oldest_file(const struct pc_destination *destination);

#endif
