#include "plugins/outputs/push/credentials.h"

#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/vector.h"
#include "plugins/outputs/shared/secret.h"

enum {
    QUOTED_RUN = 8,     /* so many characters of a secret are a quotation */
    SHORTEST_SECRET = 4 /* a shorter one would match ordinary words */
};

struct reader {
    struct pc_push_credentials *credentials;
    const struct pcollect_host *host;
    const struct pc_push_protocol *protocol;
    struct pcollect_error *error;
    struct pc_secret file; /* the one being read */
};

static void keep_secret(struct reader *reader, const char *secret)
{
    pc_buffer_printf(&reader->credentials->secrets, "%s\n", secret);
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
                       reader->file.path, number, reader->file.key);
    if (!pc_is_visible_ascii(value, " \t"))
        return pc_fail(reader->error, -EINVAL,
                       "%s:%zu: the value has a character that is not printable ASCII",
                       reader->file.path, number);
    line[length] = '\0';
    if (is_taken(reader, line))
        return pc_fail(reader->error, -EINVAL, "%s:%zu: pcollect sets the header %s itself",
                       reader->file.path, number, line);
    keep_secret(reader, value);
    return add_header(reader, line, ": ", value);
}

static int add_header_file(struct reader *reader)
{
    int result = pc_secret_read(&reader->file, reader->host, "headers_file", reader->error);
    char *rest = reader->file.text;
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
    int result = pc_secret_read_token(&reader->file, reader->host, reader->error);
    if (result < 0 || !reader->file.text)
        return result;
    keep_secret(reader, reader->file.text);
    return add_header(reader, "Authorization", ": Bearer ", reader->file.text);
}

static int add_password(struct reader *reader)
{
    int result = pc_secret_read_line(&reader->file, reader->host, "password_file", reader->error);
    if (result < 0 || !reader->file.text)
        return result;
    keep_secret(reader, reader->file.text);
    pc_buffer_printf(&reader->credentials->password, "%s", reader->file.text);
    return 0;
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
    const char *tenant = host->option(host, "tenant");
    int result = tenant ? add_header(&reader, "X-Scope-OrgID", ": ", tenant) : 0;
    for (size_t i = 0; result == 0 && protocol->headers[i]; i++)
        result = add_header(&reader, protocol->headers[i], "", "");
    /* An empty Expect keeps libcurl from sending its own, which costs a round trip. */
    result = result ?: add_header(&reader, "Expect", ":", "");
    result = result ?: add_header_file(&reader) ?: add_token(&reader) ?: add_password(&reader);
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
