#include "plugins/outputs/shared/secret.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool pc_is_visible_ascii(const char *text, const char *more)
{
    while (*text && ((*text > ' ' && *text <= '~') || strchr(more, *text)))
        text++;
    return !*text;
}

int pc_secret_read(struct pc_secret *secret, const struct pcollect_host *host, const char *key,
                   struct pcollect_error *error)
{
    const char *path = secret->path = host->option(host, secret->key = key);
    secret->text = NULL;
    if (!path)
        return 0;
    int length = pc_read_text(AT_FDCWD, path, secret->bytes, sizeof(secret->bytes));
    if (length == -EFBIG)
        return pc_fail(error, -EINVAL, "%s %s is over the limit of %d KiB", key, path,
                       PC_LONGEST_SECRET_FILE / 1024);
    if (length < 0)
        return pc_fail_system(error, length, "cannot read %s %s", key, path);
    if (strlen(secret->bytes) != (size_t)length)
        return pc_fail(error, -EINVAL, "%s %s is not UTF-8 text", key, path);
    size_t mark = strlen(BYTE_ORDER_MARK);
    secret->text = secret->bytes + (strncmp(secret->bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
    return *pc_skip_space(secret->text) ? 0 : pc_fail(error, -EINVAL, "%s %s is empty", key, path);
}

int pc_secret_read_line(struct pc_secret *secret, const struct pcollect_host *host, const char *key,
                        struct pcollect_error *error)
{
    int result = pc_secret_read(secret, host, key, error);
    if (result < 0 || !secret->text)
        return result;
    while (pc_is_space(*secret->text))
        secret->text++;
    for (const char *next = secret->text; *next; next++)
        if (((unsigned char)*next < ' ' && *next != '\t') || *next == '\x7f')
            return pc_fail(error, -EINVAL, "%s %s must hold one line of text", key, secret->path);
    return 0;
}

int pc_secret_read_token(struct pc_secret *secret, const struct pcollect_host *host,
                         struct pcollect_error *error)
{
    int result = pc_secret_read_line(secret, host, "bearer_token_file", error);
    if (result < 0 || !secret->text)
        return result;
    if (!pc_is_visible_ascii(secret->text, "") || pc_is_quote(secret->text[0]))
        return pc_fail(error, -EINVAL,
                       "%s %s must hold only the token: ASCII, with no spaces, quotes or 'Bearer'",
                       secret->key, secret->path);
    return 0;
}
