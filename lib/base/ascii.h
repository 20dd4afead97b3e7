/* Classes of ASCII characters and comparison without case, the same in every locale. */
#ifndef LIB_BASE_ASCII_H
#define LIB_BASE_ASCII_H

#include <stdbool.h>
#include <string.h>

static inline bool pc_is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static inline char pc_lower(char character)
{
    return (char)(character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character);
}

static inline bool pc_is_letter(char character)
{
    return pc_lower(character) >= 'a' && pc_lower(character) <= 'z';
}

/* A letter, a digit or "_". */
static inline bool pc_is_word(char character)
{
    return pc_is_letter(character) || pc_is_digit(character) || character == '_';
}

static inline bool pc_is_space(char character)
{
    return character == ' ' || (character >= '\t' && character <= '\r');
}

static inline bool pc_is_quote(char character)
{
    return character == '"' || character == '\'';
}

/* The number of letters, digits, "_" and characters of `more` that start the text. */
static inline size_t pc_word_length(const char *text, const char *more)
{
    size_t length = 0;
    while (pc_is_word(text[length]) || (text[length] && strchr(more, text[length])))
        length++;
    return length;
}

static inline const char *pc_skip_space(const char *text)
{
    while (pc_is_space(*text))
        text++;
    return text;
}

/* The length without white space at the end. */
static inline size_t pc_trimmed_length(const char *text, size_t length)
{
    while (length && pc_is_space(text[length - 1]))
        length--;
    return length;
}

/* Are the `length` characters of the text the whole of `word`, ignoring case? */
static inline bool pc_spells(const char *text, size_t length, const char *word)
{
    for (size_t i = 0; i < length; i++)
        if (!word[i] || pc_lower(text[i]) != pc_lower(word[i]))
            return false;
    return !word[length];
}

static inline bool pc_same_word(const char *a, const char *b)
{
    return pc_spells(a, strlen(a), b);
}

#endif
