/* The recordings of a report, read one after another as if they were one. A seam (see
 * lib/recording/notes.h) stands between the records of each two. */
#ifndef CLI_VIEW_INPUT_INPUTS_H
#define CLI_VIEW_INPUT_INPUTS_H

#include "lib/base/buffer.h"
#include "lib/recording/joint.h"

#include <time.h>

struct pc_input {
    const char *path;
    size_t position;                /* on the command line */
    uint64_t start_ns;              /* its date */
    struct timespec changed;        /* of its file; 0 for a pipe */
    struct pcollect_reader *reader; /* NULL while it is not needed */
    char *damage;                   /* why it is incomplete, once it has been read; or NULL */
};

struct pc_inputs {
    PC_VECTOR(struct pc_input) list; /* oldest first */
    size_t current;
    bool past_seam; /* the current one has ended, and the next is open */
    struct pcollect_options options;
    struct pc_joint joint;
    struct pc_buffer seam;
    struct pcollect_reader_state state; /* of all: its damage is the first that was met */
    uint64_t earlier_bytes;
    char *first_damage;
};

/* Free the inputs afterwards, even after a failure. */
int pc_inputs_open(struct pc_inputs *inputs, const char *const *paths, size_t count,
                   const struct pcollect_options *options, struct pcollect_error *error);
void pc_inputs_free(struct pc_inputs *inputs);

/* Like pcollect_reader_next. */
int pc_inputs_next(struct pc_inputs *inputs, struct pcollect_records *records,
                   struct pcollect_error *error);

/* The events of all recordings so far. */
const struct pcollect_capture *pc_inputs_capture(const struct pc_inputs *inputs);
/* The capture that comes with the current recording's records. */
const struct pcollect_capture *pc_inputs_part(const struct pc_inputs *inputs);

static inline const struct pc_input *pc_inputs_current(const struct pc_inputs *inputs)
{
    return &inputs->list.items[inputs->current];
}

#endif
