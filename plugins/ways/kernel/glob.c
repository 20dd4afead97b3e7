#include "plugins/ways/kernel/glob.h"

#include <limits.h>
#include <string.h>

static void take_range(struct pc_glob *glob, unsigned first, unsigned last)
{
    for (unsigned character = first; character <= last; character++)
        glob->takes[character] |= glob->matched;
}

/* The bracket that closes a class, or NULL. Its first member may itself be one. */
static const unsigned char *end_of_class(const unsigned char *members)
{
    return *members ? (const unsigned char *)strchr((const char *)members + 1, ']') : NULL;
}

static void take_class(struct pc_glob *glob, const unsigned char *member, const unsigned char *end,
                       bool inverted)
{
    while (member < end) {
        bool is_range = member[1] == '-' && member + 2 < end;
        take_range(glob, member[0], member[is_range ? 2 : 0]);
        member += is_range ? 3 : 1;
    }
    for (unsigned character = 1; inverted && character <= UCHAR_MAX; character++)
        glob->takes[character] ^= glob->matched;
}

bool pc_glob_compile(const char *pattern, struct pc_glob *glob)
{
    *glob = (struct pc_glob){.matched = 1};
    for (const unsigned char *at = (const unsigned char *)pattern, *end; *at; at++) {
        if (*at == '*') {
            glob->stars |= glob->matched;
            continue;
        }
        if (*at == '\\' && !at[1]) /* it escapes the end, which is then still the end */
            break;
        if (glob->matched >> PC_LONGEST_GLOB)
            return false;
        bool inverted = at[1] == '!';
        if (*at == '?') {
            take_range(glob, 1, UCHAR_MAX);
        } else if (*at == '[' && (end = end_of_class(at + 1 + inverted))) {
            take_class(glob, at + 1 + inverted, end, inverted);
            at = end;
        } else {
            at += *at == '\\';
            take_range(glob, *at, *at);
        }
        glob->matched <<= 1;
    }
    return true;
}
