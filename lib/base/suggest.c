#include "lib/base/suggest.h"

#include "lib/base/ascii.h"

#include <stdio.h>
#include <string.h>

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edits between two names, ignoring case, or any number above `most`. Swapping neighbours is one
 * edit. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length,
                            size_t most)
{
    unsigned char rows[3][PC_LONGEST_SUGGESTION] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (unsigned char)j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned char *row = rows[i % 3];
        const unsigned char *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        size_t least = row[0] = (unsigned char)i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t edits = smaller(smaller(above[j], row[j - 1]) + 1,
                                   above[j - 1] + (pc_lower(a[i - 1]) != pc_lower(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                edits = smaller(edits, two_above[j - 2] + 1);
            row[j] = (unsigned char)edits;
            least = smaller(least, edits);
        }
        if (least > most)
            return least;
    }
    return rows[a_length % 3][b_length];
}

void pc_suggest(struct pc_suggestion *suggestion, const char *candidate)
{
    size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
    size_t allowed = smaller(1 + typed_length / 4, 4);
    if (typed_length >= PC_LONGEST_SUGGESTION || length >= PC_LONGEST_SUGGESTION ||
        length > typed_length + allowed || typed_length > length + allowed)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length, allowed);
    if (distance > allowed)
        return;
    /* Ties go by name, so that the order of the candidates does not matter. */
    if (!suggestion->best[0] || distance < suggestion->distance ||
        (distance == suggestion->distance && strcmp(candidate, suggestion->best) < 0)) {
        memcpy(suggestion->best, candidate, length + 1);
        suggestion->distance = distance;
    }
}

const char *pc_suggestion_hint(struct pc_suggestion *suggestion)
{
    if (!suggestion->best[0])
        return "";
    snprintf(suggestion->hint, sizeof(suggestion->hint), PC_SUGGESTION_HINT, suggestion->best);
    return suggestion->hint;
}
