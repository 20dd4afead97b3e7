#include "plugins/outputs/push/credentials.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/vector.h"

#include <fcntl.h>

enum {
    LONGEST_FILE = 16 * 1024,
    QUOTED_RUN = 8,     /* so many characters of a secret are a quotation */
    SHORTEST_SECRET = 4 /* a shorter one would match ordinary words */
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct reader {
    struct pc_push_credentials *credentials;
    const struct pcollect_host *host;
    const struct pc_push_protocol *protocol;
    struct pcollect_error *error;
    const char *key, *path;
    char text[LONGEST_FILE + 1];
};

static bool is_visible_ascii(const char *text, const char *more)
{
    while (*text && ((*text > ' ' && *text <= '~') || strchr(more, *text)))
        text++;
    return !*text;
}

/* Returns the file's text, past a byte order mark, through `text`: NULL if the key is not set. */
static int read_file(struct reader *reader, const char *key, char **text)
{
    const char *path = reader->path = reader->host->option(reader->host, reader->key = key);
    *text = NULL;
    if (!path)
        return 0;
    int length = pc_read_text(AT_FDCWD, path, reader->text, sizeof(reader->text));
    if (length == -EFBIG)
        return pc_fail(reader->error, -EINVAL, "%s %s is over the limit of %d KiB", key, path,
                       LONGEST_FILE / 1024);
    if (length < 0)
        return pc_fail_system(reader->error, length, "cannot read %s %s", key, path);
    if (strlen(reader->text) != (size_t)length)
        return pc_fail(reader->error, -EINVAL, "%s %s is not UTF-8 text", key, path);
    size_t mark = strlen(BYTE_ORDER_MARK);
    *text = reader->text + (strncmp(reader->text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0);
    return *pc_skip_space(*text) ? 0 : pc_fail(reader->error, -EINVAL, "%s %s is empty", key, path);
}

static void keep_secret(struct reader *reader, const char *secret)
{
    pc_buffer_printf(&reader->credentials->secrets, "%s\n", secret);
}

static int read_line(struct reader *reader, const char *key, const char **line)
{
    char *text;
    int result = read_file(reader, key, &text);
    *line = result == 0 && text ? pc_skip_space(text) : NULL;
    if (!*line)
        return result;
    for (const char *next = *line; *next; next++)
        if (((unsigned char)*next < ' ' && *next != '\t') || *next == '\x7f')
            return pc_fail(reader->error, -EINVAL, "%s %s must hold one line of text", key,
                           reader->path);
    keep_secret(reader, *line);
    return 0;
}

static int add_header(struct reader *reader, const char *name, const char *separator,
                      const char *value)
{
    struct pc_buffer line = {0};
    pc_buffer_printf(&line, "%s%s%s", name, separator, value);
    struct curl_slist *longer =
        line.failed ? NULL : curl_slist_append(reader->credentials->headers, line.data);
    pc_buffer_free(&line);
    if (!longer)
        return pc_no_memory(reader->error);
    reader->credentials->headers = longer;
    return 0;
}

/* Whether pcollect or libcurl sets this header, so that a headers_file may not. */
static bool is_taken(const struct reader *reader, const char *name)
{
    static const char *const names[] = {"User-Agent", "Content-Length", "Transfer-Encoding",
                                        "Expect"};
    const struct pcollect_host *host = reader->host;
    size_t length = strlen(name);
    for (const char *const *header = reader->protocol->headers; *header; header++)
        if (curl_strnequal(*header, name, length) && (*header)[length] == ':')
            return true;
    for (size_t i = 0; i < PC_COUNT(names); i++)
        if (pc_same_word(name, names[i]))
            return true;
    if (pc_same_word(name, "Authorization"))
        return host->option(host, "bearer_token_file") || host->option(host, "password_file");
    return pc_same_word(name, "X-Scope-OrgID") && host->option(host, "tenant");
}

static int add_header_line(struct reader *reader, char *line, size_t number)
{
    size_t length = pc_word_length(line, "!#$%&'*+-.^`|~");
    const char *colon = pc_skip_space(line + length);
    const char *value = *colon == ':' ? pc_skip_space(colon + 1) : "";
    if (length == 0 || !*value)
        return pc_fail(reader->error, -EINVAL, "%s:%zu: each line of a %s must be NAME: VALUE",
                       reader->path, number, reader->key);
    if (!is_visible_ascii(value, " \t"))
        return pc_fail(reader->error, -EINVAL,
                       "%s:%zu: the value has a character that is not printable ASCII",
                       reader->path, number);
    line[length] = '\0';
    if (is_taken(reader, line))
        return pc_fail(reader->error, -EINVAL, "%s:%zu: pcollect sets the header %s itself",
                       reader->path, number, line);
    keep_secret(reader, value);
    return add_header(reader, line, ": ", value);
}

static int add_header_file(struct reader *reader)
{
    char *rest;
    int result = read_file(reader, "headers_file", &rest);
    for (size_t number = 1; result == 0 && rest && *rest; number++) {
        char *line = rest + strspn(rest, " \t");
        size_t length = strcspn(line, "\r\n");
        rest = line + length + (strncmp(line + length, "\r\n", 2) == 0 ? 2 : line[length] != '\0');
        line[pc_trimmed_length(line, length)] = '\0';
        if (line[0] && line[0] != '#')
            result = add_header_line(reader, line, number);
    }
    return result;
}

static int add_token(struct reader *reader)
{
    const char *token;
    int result = read_line(reader, "bearer_token_file", &token);
    if (result < 0 || !token)
        return result;
    if (!is_visible_ascii(token, "") || pc_is_quote(token[0]))
        return pc_fail(reader->error, -EINVAL,
                       "%s %s must hold only the token: ASCII, with no spaces, quotes or 'Bearer'",
                       reader->key, reader->path);
    return add_header(reader, "Authorization", ": Bearer ", token);
}

static void keep_url_secrets(struct reader *reader)
{
    const char *rest = strstr(reader->host->option(reader->host, "url"), "://") + strlen("://");
    for (rest += strcspn(rest, "/?"); *rest; rest++)
        pc_buffer_char(&reader->credentials->secrets, (char)(strchr("?&=", *rest) ? '\n' : *rest));
    keep_secret(reader, "");
}

int pc_push_credentials_read(struct pc_push_credentials *credentials,
                             const struct pcollect_host *host,
                             const struct pc_push_protocol *protocol, struct pcollect_error *error)
{
    struct reader reader = {
        .credentials = credentials, .host = host, .protocol = protocol, .error = error};
    const char *tenant = host->option(host, "tenant"), *password = NULL;
    int result = tenant ? add_header(&reader, "X-Scope-OrgID", ": ", tenant) : 0;
    for (size_t i = 0; result == 0 && protocol->headers[i]; i++)
        result = add_header(&reader, protocol->headers[i], "", "");
    /* An empty Expect keeps libcurl from sending its own, which costs a round trip. */
    result = result ?: add_header(&reader, "Expect", ":", "");
    result = result ?: add_header_file(&reader) ?: add_token(&reader);
    result = result ?: read_line(&reader, "password_file", &password);
    if (password)
        pc_buffer_printf(&credentials->password, "%s", password);
    keep_url_secrets(&reader);
    return result
               ?: credentials->password.failed || credentials->secrets.failed ? pc_no_memory(error)
                                                                              : 0;
}

void pc_push_credentials_free(struct pc_push_credentials *credentials)
{
    curl_slist_free_all(credentials->headers);
    credentials->headers = NULL;
    pc_buffer_free(&credentials->password);
    pc_buffer_free(&credentials->secrets);
}

/* How much of the start of `text` is from a secret, or 0. An answer may quote only part of one. */
static size_t quoted_length(const char *secrets, const char *text)
{
    size_t longest = 0;
    for (size_t length; *secrets; secrets += length + 1) {
        length = strcspn(secrets, "\n");
        size_t run = length < QUOTED_RUN ? length : QUOTED_RUN;
        if (run >= SHORTEST_SECRET && run > longest && strnlen(text, run) == run &&
            memmem(secrets, length, text, run))
            longest = run;
    }
    return longest;
}

void pc_push_credentials_hide(const struct pc_push_credentials *credentials, char *answer)
{
    char *basic = credentials->password.length ? strstr(answer, "Basic ") : NULL;
    if (basic) /* the password, as libcurl encoded it */
        memset(basic + strlen("Basic "), '*', pc_word_length(basic + strlen("Basic "), "+/="));
    for (char *end = answer; *answer; answer++) {
        char *quoted = answer + quoted_length(credentials->secrets.data, answer);
        end = quoted > end ? quoted : end;
        if (answer < end)
            *answer = '*';
    }
}
