/* The /tmp/perf-PID.map files in which runtimes name the code that they generate. */
#ifndef CLI_VIEW_SYMBOLS_JIT_H
#define CLI_VIEW_SYMBOLS_JIT_H

#include "cli/view/symbols/binary.h"

/* Replaces the binary's symbols if its file has changed size, and tells if it did. */
bool pc_jit_load(const struct pc_symbol_sources *sources, struct pc_binary *binary);

#endif
