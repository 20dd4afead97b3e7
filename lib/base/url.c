#include "lib/base/url.h"

#include "lib/base/ascii.h"

/* The URL may be the default in ${NAME:-URL}, and then the closing brace is no part of a value. */
static size_t value_length(const char *value, bool in_default)
{
    size_t length = 0;
    for (int depth = 0; value[length] && value[length] != '&'; length++) {
        depth += (value[length] == '{') - (value[length] == '}');
        if (depth < 0 && in_default)
            break;
    }
    return length;
}

static bool is_variable(const char *value, size_t length)
{
    return strncmp(value, "${", 2) == 0 && pc_word_length(value + 2, "") + 3 == length;
}

void pc_url_hide_query(struct pc_buffer *out, const char *url)
{
    const char *next = strchrnul(url, '?');
    bool in_default = memmem(url, (size_t)(next - url), ":-", 2);
    while (*next) {
        size_t name = strcspn(++next, "=&");
        /* A bare word is a value, even with the padding of base64. */
        if (next[name] == '=' && !strchr("=&", next[name + 1]))
            next += name + 1;
        size_t length = value_length(next, in_default);
        if (length && !is_variable(next, length)) {
            pc_buffer_append(out, url, (size_t)(next - url));
            pc_buffer_text(out, PC_HIDDEN);
            url = next + length;
        }
        next = strchrnul(next + length, '&');
    }
    pc_buffer_text(out, url);
}
