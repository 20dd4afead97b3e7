/* How an output has the code of its samples named. The plugin `names` does it, so that only a run
 * that stores names loads the libraries for reading programs. Call it from one thread. */
#ifndef LIB_RECORDING_NAMER_H
#define LIB_RECORDING_NAMER_H

#include "lib/base/buffer.h"
#include "lib/recording/profiler.h"

#include <pcollect/recording.h>

struct pc_naming_options {
    bool in_thread; /* without one, the work is left until `catch_up`, or until much has piled up */
    bool repeats;   /* each round's notes have all that its samples need, so any may start a file */
    bool may_lag;   /* nobody reads along, so a runtime's late names are worth waiting for */
};

struct pc_naming;

struct pcollect_namer {
    struct pc_naming *(*open)(const struct pc_naming_options *options); /* NULL without memory */
    /* Where its thread puts its id, for host->own_thread. */
    const int32_t *(*thread)(struct pc_naming *naming);
    /* Before the first records, and when the capture changes. It is copied. */
    void (*describe)(struct pc_naming *naming, const struct pcollect_capture *capture);
    /* Copies what matters of them. Returns whether a program was executed. */
    bool (*feed)(struct pc_naming *naming, const struct pcollect_records *records);
    /* Appends the notes that are ready, and returns how many rounds have been worked through. A
     * round's samples are named along with it, or with the next. */
    uint64_t (*take)(struct pc_naming *naming, struct pc_buffer *notes);
    /* Names all that was fed, and waits for that. Returns NULL, or why some names are missing. */
    const char *(*catch_up)(struct pc_naming *naming);
    void (*close)(struct pc_naming *naming);
    const struct pcollect_profiler *profiler; /* for an output of profiles */
};

#endif
