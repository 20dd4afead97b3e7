#ifndef CLI_VIEW_TOP_SNAPSHOT_H
#define CLI_VIEW_TOP_SNAPSHOT_H

#include "cli/view/top/live.h"

/* All counters and the first `limit` rows of each table, as plain text. */
void pc_put_snapshot(const struct pc_live *live, const struct pc_sort_keys *sort, size_t limit,
                     struct pc_buffer *out);

#endif
