/* From the records of a live run to the notes that name their code. It looks up what a report of
 * them would, and keeps a bounded cache of symbols. Any call may wait for a file.
 * Functions that return an int give 0 or -ENOMEM. After a failure it can only be freed. */
#ifndef LIB_ANALYSIS_NAMING_NAMER_H
#define LIB_ANALYSIS_NAMING_NAMER_H

#include "lib/analysis/naming/reach.h"
#include "lib/analysis/symbols/storing.h"
#include "lib/recording/namer.h"
#include "lib/recording/order.h"

struct pc_namer {
    struct pc_storing storing; /* take its `notes` after any call */
    /* Generated code that was sampled before this is not waited for any longer. Raise it. */
    uint64_t patience_ns;
    uint64_t ordered_ns; /* the samples up to this time have been looked up */

    struct pc_naming_options options;
    const struct pcollect_capture *capture;
    struct pc_resolver resolver;
    struct pc_order order;
    struct pc_reach reach;
    uint64_t named_ns, swept_ns;
    uint64_t marked_ns, marks[2]; /* the epochs of two moments, by which binaries age */
};

/* The namer must not move. */
int pc_namer_init(struct pc_namer *namer, const struct pc_naming_options *options);
void pc_namer_free(struct pc_namer *namer);

/* Gets hold of the files that the records tell of. This is quick and cannot wait, so do it for all
 * records at hand before feeding any. */
void pc_namer_meet(struct pc_namer *namer, const struct pcollect_records *records);
/* A capture must last until records with another have been fed. */
int pc_namer_feed(struct pc_namer *namer, const struct pcollect_records *records);
/* Names all that has been fed, without waiting for older records. More may follow. */
int pc_namer_flush(struct pc_namer *namer);

#endif
