/* A profiler behind a queue, so that whoever drains the rings never waits for a file. */
#ifndef LIB_ANALYSIS_NAMING_PROFILING_H
#define LIB_ANALYSIS_NAMING_PROFILING_H

#include "lib/recording/profiler.h"

extern const struct pcollect_profiler pc_background_profiler;

#endif
