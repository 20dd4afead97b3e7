/* A namer behind a queue, so that whoever drains the rings never waits for a file. */
#ifndef LIB_ANALYSIS_NAMING_BACKGROUND_H
#define LIB_ANALYSIS_NAMING_BACKGROUND_H

#include "lib/recording/namer.h"

extern const struct pcollect_namer pc_background_namer;

#endif
