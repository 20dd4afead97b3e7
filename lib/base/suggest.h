/* The nearest right name for a misspelt one: set `typed`, offer candidates, ask for the hint. */
#ifndef LIB_BASE_SUGGEST_H
#define LIB_BASE_SUGGEST_H

#include <stddef.h>

enum { PC_LONGEST_SUGGESTION = 128 };

#define PC_SUGGESTION_HINT "; did you mean '%s'?"

struct pc_suggestion {
    const char *typed;
    char best[PC_LONGEST_SUGGESTION]; /* "" while nothing is near */
    size_t distance;
    char hint[PC_LONGEST_SUGGESTION + 32];
};

void pc_suggest(struct pc_suggestion *suggestion, const char *candidate);

/* "; did you mean 'NAME'?", or "" if nothing was near. */
const char *pc_suggestion_hint(struct pc_suggestion *suggestion);

#endif
