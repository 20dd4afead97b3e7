/*
 * Which functions ftrace:function counts.
 *
 * The kernel keeps one list of functions to trace and one to leave out, and pours every comparison
 * of a filter into them whatever joins it. So the filter is evaluated here, over the kernel's
 * functions, and the kernel is given two lists that come to the same set.
 */
#ifndef PLUGINS_FTRACE_SELECTION_H
#define PLUGINS_FTRACE_SELECTION_H

#include "plugins/shared/functions.h"

/* Writes the kernel filter for the functions that pass the spec's filter and its function list. */
int pc_ftrace_select(const struct pcollect_host *host, const struct pc_functions *functions,
                     const struct pcollect_spec *spec, struct pc_buffer *text);

#endif
