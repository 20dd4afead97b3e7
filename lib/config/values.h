/* What a value's text means. Messages name the cause but no place. */
#ifndef LIB_CONFIG_VALUES_H
#define LIB_CONFIG_VALUES_H

#include "lib/base/arena.h"
#include "lib/base/error.h"

#include <pcollect/plugin.h>

/* The number that the text stands for. `choices` is for PCOLLECT_OPTION_CHOICE. */
int pc_parse_value(enum pcollect_option_type type, const char *choices, const char *key,
                   const char *text, uint64_t *number, struct pcollect_error *error);

/* The index of `word` among words separated by spaces, ignoring case, or -1. */
int pc_find_word(const char *words, const char *word);

char *pc_lower_copy(struct pc_arena *arena, const char *text);

enum { PC_MAX_WORDS = 100000 };

struct pc_words {
    const char **items;
    size_t count;
};

/* Splits at commas and newlines. An item may be quoted, and a comma may end the list. */
int pc_split_words(struct pc_arena *arena, const char *text, struct pc_words *words,
                   struct pcollect_error *error);

/* `path` as seen from the directory `base`, which may be NULL. */
const char *pc_path_from(struct pc_arena *arena, const char *base, const char *path);

/* Passes on a result, with `origin` in front of the message if the config is at fault. */
static inline int pc_blame(struct pcollect_error *error, int result, const char *origin)
{
    if (result == -EINVAL)
        pc_fail_at(error, result, "%s", origin);
    return result;
}

#endif
