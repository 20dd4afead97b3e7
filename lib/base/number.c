#include "lib/base/number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool has_hex_prefix(const char *text)
{
    return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

static int parse_digits(const char *text, const char *digits, int base, uint64_t *number)
{
    if (!*text || text[strspn(text, digits)])
        return -EINVAL;
    errno = 0;
    *number = strtoull(text, NULL, base);
    return -errno;
}

int pc_parse_hex(const char *text, uint64_t *number)
{
    return parse_digits(has_hex_prefix(text) ? text + 2 : text, "0123456789abcdefABCDEF", 16,
                        number);
}

int pc_parse_u64(const char *text, uint64_t *number)
{
    return has_hex_prefix(text) ? pc_parse_hex(text, number)
                                : parse_digits(text, "0123456789", 10, number);
}

int pc_parse_double(const char *text, double *number, const char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return -ENOMEM;
    char *stop;
    *number = strtod_l(text, &stop, plain);
    freelocale(plain);
    if (end)
        *end = stop;
    if (stop == text || (!end && *stop))
        return -EINVAL;
    return isfinite(*number) ? 0 : -ERANGE;
}
