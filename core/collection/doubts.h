/* Makes a gap of the hits that an event's filter could not judge. */
#ifndef CORE_COLLECTION_DOUBTS_H
#define CORE_COLLECTION_DOUBTS_H

#include "core/collection/collection.h"

/* Call it just before the counts are read, and with `after_read` just after. A hit that only the
 * second call finds may lie on either side of the read, so the next call reports it again. */
void pc_collection_report_doubts(struct pc_collection *collection, uint64_t since_ns,
                                 bool after_read);

#endif
