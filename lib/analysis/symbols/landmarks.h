/* Functions that a walk of a stack must know, by the names that linkers and runtimes give them. */
#ifndef LIB_ANALYSIS_SYMBOLS_LANDMARKS_H
#define LIB_ANALYSIS_SYMBOLS_LANDMARKS_H

#include <stdbool.h>

/* A linker has put it between a call and its target. It has no frame, and often no unwind rules. */
bool pc_is_stub(const char *name);
/* A thread begins there, so nothing has called it. */
bool pc_is_thread_start(const char *name);
/* The kernel makes a function return to its first instruction, with no call before that. */
bool pc_is_trampoline(const char *name);

#endif
