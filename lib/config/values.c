#include "lib/config/values.h"

#include "lib/base/ascii.h"
#include "lib/base/clock.h"
#include "lib/base/number.h"
#include "lib/base/suggest.h"
#include "lib/base/vector.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_UNIT = 32 };

/* So that adding one to a clock's reading cannot overflow. */
#define LARGEST_AMOUNT (UINT64_C(1) << 62)

struct unit {
    char names[32];
    uint64_t factor; /* 0 ends a table */
};

static const struct unit time_units[] = {
    {"ns nsec", 1},
    {"us usec \xc2\xb5s \xce\xbcs", 1000},
    {"ms msec", PC_MILLISECOND},
    {"s sec secs second seconds", PC_SECOND},
    {"min m mins minute minutes", 60 * PC_SECOND},
    {"h hr hour hours", 3600 * PC_SECOND},
    {"d day days", 86400 * PC_SECOND},
    {"", 0},
};

static const struct unit size_units[] = {
    {"B bytes", 1},
    {"K KB KiB", UINT64_C(1) << 10},
    {"M MB MiB", UINT64_C(1) << 20},
    {"G GB GiB", UINT64_C(1) << 30},
    {"T TB TiB", UINT64_C(1) << 40},
    {"", 0},
};

int pc_find_word(const char *words, const char *word)
{
    for (int index = 0; *(words = pc_skip_space(words)); index++) {
        size_t length = strcspn(words, " ");
        if (pc_spells(words, length, word))
            return index;
        words += length;
    }
    return -1;
}

static void suggest_words(struct pc_suggestion *suggestion, const char *words)
{
    while (*(words = pc_skip_space(words))) {
        char word[PC_LONGEST_SUGGESTION];
        size_t length = strcspn(words, " ");
        snprintf(word, sizeof(word), "%.*s", (int)length, words);
        pc_suggest(suggestion, word);
        words += length;
    }
}

char *pc_lower_copy(struct pc_arena *arena, const char *text)
{
    char *copy = pc_arena_strdup(arena, text);
    for (char *letter = copy; letter && *letter; letter++)
        *letter = pc_lower(*letter);
    return copy;
}

const char *pc_path_from(struct pc_arena *arena, const char *base, const char *path)
{
    return base && path[0] != '/' ? pc_arena_printf(arena, "%s/%s", base, path) : path;
}

static int parse_choice(const char *choices, const char *text, uint64_t *number,
                        struct pcollect_error *error)
{
    struct pc_suggestion suggestion = {.typed = text};
    int index = pc_find_word(choices, text);
    if (index >= 0) {
        *number = (uint64_t)index;
        return 0;
    }
    suggest_words(&suggestion, choices);
    return pc_fail(error, -EINVAL, "it must be one of: %s%s", choices,
                   pc_suggestion_hint(&suggestion));
}

static int take_unit(const char **cursor, const struct unit *units, uint64_t *factor,
                     struct pcollect_error *error)
{
    char name[LONGEST_UNIT];
    struct pc_suggestion suggestion = {.typed = name};
    size_t length = strcspn(*cursor, "0123456789 \t");
    snprintf(name, sizeof(name), "%.*s", (int)length, *cursor);
    *cursor = pc_skip_space(*cursor + length);
    for (const struct unit *unit = units; (*factor = unit->factor); unit++)
        if (pc_find_word(unit->names, name) >= 0)
            return 0;
    if (name[0] == ',')
        return pc_fail(error, -EINVAL, "write numbers with no comma, as in 1000 or 0.5");
    for (const struct unit *unit = units; unit->factor; unit++)
        suggest_words(&suggestion, unit->names);
    return pc_fail(error, -EINVAL, "unknown unit '%s' (there are %s)%s", name,
                   units == time_units ? "ns, us, ms, s, min, h and d" : "K, M, G and T",
                   pc_suggestion_hint(&suggestion));
}

/* Digits with an optional fraction, times a factor. In integers, so that 0.1s is exact. */
static bool scale(const char *digits, const char *end, uint64_t factor, uint64_t *amount)
{
    uint64_t whole = 0, fraction = 0;
    for (; pc_is_digit(*digits); digits++)
        if (__builtin_mul_overflow(whole, 10, &whole) ||
            __builtin_add_overflow(whole, *digits - '0', &whole))
            return false;
    while (--end > digits)
        fraction = (fraction + (uint64_t)(*end - '0') * factor) / 10;
    if (whole > LARGEST_AMOUNT / factor)
        return false;
    *amount += whole * factor + fraction;
    return *amount <= LARGEST_AMOUNT;
}

/* A size is one number and unit. A duration may be several, as in "1h 30min". */
static int parse_amount(const char *text, const struct unit *units, uint64_t *amount,
                        struct pcollect_error *error)
{
    static const char digits[] = "0123456789";
    const char *cursor = text;
    *amount = 0;
    do {
        const char *start = cursor, *end = start + strspn(start, digits);
        uint64_t factor = 1;
        if (*end == '.' && pc_is_digit(end[1]))
            end += 1 + strspn(end + 1, digits);
        cursor = pc_skip_space(end);
        if (end == start || pc_is_digit(*cursor) || (start != text && units == size_units))
            return pc_fail(error, -EINVAL, "it must be a number and a unit, such as %s",
                           units == time_units ? "100ms or 1.5s" : "64K or 1.5G");
        if (!*cursor && units == time_units && strcmp(text, "0") != 0)
            return pc_fail(error, -EINVAL, "it needs a unit, as in %.40ss or %.40sms", text, text);
        if (*cursor && take_unit(&cursor, units, &factor, error) < 0)
            return -EINVAL;
        if (!scale(start, end, factor, amount))
            return pc_fail(error, -EINVAL, "it is too large");
    } while (*cursor);
    return 0;
}

static int parse_typed(enum pcollect_option_type type, const char *choices, const char *text,
                       uint64_t *number, struct pcollect_error *error)
{
    int result;
    switch (type) {
    case PCOLLECT_OPTION_BOOL:
        result = pc_find_word("no yes false true off on 0 1", text);
        *number = result % 2 == 1;
        return result < 0 ? parse_choice("no yes", text, number, error) : 0;
    case PCOLLECT_OPTION_INTEGER:
        result = pc_parse_u64(text, number);
        if (result == -ERANGE)
            return pc_fail(error, -EINVAL, "it is too large");
        return result < 0 ? pc_fail(error, -EINVAL, "it must be a whole number, in digits only")
                          : 0;
    case PCOLLECT_OPTION_DURATION:
        return parse_amount(text, time_units, number, error);
    case PCOLLECT_OPTION_SIZE:
        return parse_amount(text, size_units, number, error);
    case PCOLLECT_OPTION_CHOICE:
        return parse_choice(choices ? choices : "", text, number, error);
    default:
        return 0;
    }
}

int pc_parse_value(enum pcollect_option_type type, const char *choices, const char *key,
                   const char *text, uint64_t *number, struct pcollect_error *error)
{
    *number = 0;
    if (parse_typed(type, choices, text, number, error) == 0)
        return 0;
    if (!text[0])
        return pc_fail(error, -EINVAL, "'%s' has no value", key);
    if (strpbrk(text, ";#"))
        pc_fail(error, -EINVAL, "a comment needs a space before it");
    return pc_fail_at(error, -EINVAL, "bad %s '%.200s'", key, text);
}

static int take_word(struct pc_arena *arena, const char **cursor, const char **word,
                     struct pcollect_error *error)
{
    const char *start = *cursor, *end = start + strcspn(start, ",\n");
    size_t length = pc_trimmed_length(start, (size_t)(end - start));
    if (pc_is_quote(*start)) {
        end = strchr(start + 1, *start);
        if (!end)
            return pc_fail(error, -EINVAL, "the closing %c is missing", *start);
        length = (size_t)(end - ++start);
        end += 1 + strspn(end + 1, " \t");
        if (*end && *end != ',' && *end != '\n')
            return pc_fail(error, -EINVAL, "a comma is missing before '%.40s'", end);
    }
    if (!length)
        return pc_fail(error, -EINVAL, "an item of the list is empty");
    end = pc_skip_space(end);
    *cursor = *end == ',' ? pc_skip_space(end + 1) : end;
    *word = pc_arena_strndup(arena, start, length);
    return *word ? 0 : pc_no_memory(error);
}

int pc_split_words(struct pc_arena *arena, const char *text, struct pc_words *words,
                   struct pcollect_error *error)
{
    PC_VECTOR(const char *) found = {0};
    int result = 0;
    for (text = pc_skip_space(text); *text && result == 0;) {
        const char *word = NULL;
        result = found.count == PC_MAX_WORDS
                     ? pc_fail(error, -EINVAL, "more than the limit of %d items", PC_MAX_WORDS)
                     : take_word(arena, &text, &word, error);
        if (result == 0 && PC_PUSH(&found, word) < 0)
            result = pc_no_memory(error);
    }
    *words = (struct pc_words){0};
    if (result == 0 && (words->items = PC_KEEP(arena, &found)))
        words->count = found.count;
    free(found.items);
    return result ?: words->items ? 0 : pc_no_memory(error);
}
