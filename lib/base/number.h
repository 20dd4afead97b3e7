/* Numbers from text, the same in every locale. The whole text must be the number. */
#ifndef LIB_BASE_NUMBER_H
#define LIB_BASE_NUMBER_H

#include <stdint.h>

/* Decimal, or hexadecimal after "0x". -EINVAL or -ERANGE. */
int pc_parse_u64(const char *text, uint64_t *number);
/* Hexadecimal, with or without "0x". */
int pc_parse_hex(const char *text, uint64_t *number);
/* A finite number. With `end`, it may be followed by more text, which *end then points to. */
int pc_parse_double(const char *text, double *number, const char **end);

#endif
