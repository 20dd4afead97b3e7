/* The /tmp/perf-PID.map files in which runtimes name the code that they generate. */
#ifndef LIB_ANALYSIS_SYMBOLS_JIT_H
#define LIB_ANALYSIS_SYMBOLS_JIT_H

#include "lib/analysis/symbols/binary.h"

/* Replaces the binary's symbols if its file has changed size, and tells if it did. */
bool pc_jit_load(struct pc_binaries *binaries, struct pc_binary *binary);

#endif
