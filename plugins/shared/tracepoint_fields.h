/* Checks a filter against one tracepoint's fields. */
#ifndef PLUGINS_SHARED_TRACEPOINT_FIELDS_H
#define PLUGINS_SHARED_TRACEPOINT_FIELDS_H

#include "lib/recording/tracefmt.h"
#include "plugins/shared/filter.h"

/*
 * Appends the filter as the kernel must be given it to do what it says. The kernel accepts several
 * comparisons that then never match: those are reworded or refused.
 */
int pc_tracepoint_filter(const struct pcollect_host *host, const char *tracepoint,
                         const struct pc_trace_format *format, const struct pc_filter *filter,
                         struct pc_buffer *text);

/* A hit whose string the kernel cannot read passes that filter only if it would whatever the string
 * was. This appends a filter for the other such hits that might have passed, or nothing. */
void pc_tracepoint_doubt_filter(const struct pcollect_host *host, const char *tracepoint,
                                const struct pc_trace_format *format,
                                const struct pc_filter *filter, struct pc_buffer *text);

#endif
