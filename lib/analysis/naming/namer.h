/* From the records of a live run to the notes that name their code. It looks up what a report of
 * them would, and keeps a bounded cache of symbols. Any call may wait for a file.
 * Functions that return an int give 0 or -ENOMEM. After a failure it can only be freed. */
#ifndef LIB_ANALYSIS_NAMING_NAMER_H
#define LIB_ANALYSIS_NAMING_NAMER_H

#include "lib/analysis/naming/upkeep.h"
#include "lib/analysis/symbols/storing.h"
#include "lib/recording/namer.h"
#include "lib/recording/order.h"

struct pc_namer {
    struct pc_storing storing; /* take its `notes` after any call */
    /* Generated code that was sampled before this is not waited for any longer. Raise it. */
    uint64_t patience_ns;
    uint64_t ordered_ns;     /* the samples up to this time have been looked up */
    struct pc_upkeep upkeep; /* let it meet records before they are fed */

    struct pc_naming_options options;
    const struct pcollect_capture *capture;
    struct pc_resolver resolver;
    struct pc_order order;
    uint64_t named_ns;
};

/* The namer must not move. */
int pc_namer_init(struct pc_namer *namer, const struct pc_naming_options *options);
void pc_namer_free(struct pc_namer *namer);

/* A capture must last until records with another have been fed. */
int pc_namer_feed(struct pc_namer *namer, const struct pcollect_records *records);
/* Names all that has been fed, without waiting for older records. More may follow. */
int pc_namer_flush(struct pc_namer *namer);

#endif
