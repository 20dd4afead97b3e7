/* A profile in pprof's format: a gzipped protocol buffer. */
#ifndef LIB_ANALYSIS_EXPORT_PPROF_H
#define LIB_ANALYSIS_EXPORT_PPROF_H

#include "lib/analysis/profile/analysis.h"

/* Appends `profile`, whose frames and events are those of `analysis`. Returns 0 or -ENOMEM. The
 * file has addresses, lines and inlined calls if the resolver had all three `details`. */
int pc_pprof_write(const struct pc_analysis *analysis, const struct pc_profile *profile,
                   struct pc_buffer *out);

#endif
