/* The kernel's glob patterns, as automata that a program can run without going back. */
#ifndef PLUGINS_WAYS_KERNEL_GLOB_H
#define PLUGINS_WAYS_KERNEL_GLOB_H

#include <stdbool.h>
#include <stdint.h>

enum { PC_LONGEST_GLOB = 63 }; /* in characters that it consumes */

/*
 * Bit N of a state says that the text so far can match the pattern's first N characters, stars
 * aside. It starts as 1, and a character makes it ((state & takes[character]) << 1) | (state &
 * stars). The text matches if the last state has the bit `matched`.
 */
struct pc_glob {
    uint64_t takes[256];
    uint64_t stars, matched;
};

/* False if the pattern is too long. */
bool pc_glob_compile(const char *pattern, struct pc_glob *glob);

#endif
