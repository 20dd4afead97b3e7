#include "plugins/remote-write/endpoint.h"

#include "support/buffer.h"
#include "support/error.h"
#include "support/file.h"
#include "support/vector.h"

#include <fcntl.h>
#include <unistd.h>

enum { LONGEST_SECRET = 16 * 1024 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool has_part(CURLU *url, CURLUPart part)
{
    char *text = NULL;
    bool found = curl_url_get(url, part, &text, 0) == CURLUE_OK;
    curl_free(text);
    return found;
}

static int check_url(const struct pcollect_host *host, const char *key)
{
    const char *text = host->option(host, key);
    if (!text)
        return 0;
    CURLU *url = curl_url();
    if (!url)
        return -ENOMEM;
    errno = 0; /* libcurl calls some URLs malformed when memory runs out */
    bool valid = (curl_strnequal(text, "http://", strlen("http://")) ||
                  curl_strnequal(text, "https://", strlen("https://"))) &&
                 curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    bool secret = valid && (has_part(url, CURLUPART_USER) || has_part(url, CURLUPART_PASSWORD));
    bool exhausted = !valid && errno == ENOMEM;
    curl_url_cleanup(url);
    if (exhausted)
        return -ENOMEM;
    if (!valid)
        return host->fail(host, -EINVAL, "%s is not of the form http[s]://HOST[:PORT]/PATH", key);
    if (secret)
        return host->fail(host, -EINVAL,
                          "%s must not hold credentials; give them as username and password_file, "
                          "or in a headers_file",
                          key);
    return 0;
}

static bool is_printable(const char *text)
{
    for (; *text; text++)
        if (((unsigned char)*text < ' ' && *text != '\t') || *text == '\x7f')
            return false;
    return true;
}

/* Points `secret` into `text`, past what editors put around it. */
static int read_secret(const struct pcollect_host *host, const char *key, char *text, char **secret,
                       struct pcollect_error *error)
{
    const char *path = host->option(host, key);
    *secret = NULL;
    if (!path)
        return 0;
    int result = pc_read_text(AT_FDCWD, path, text, LONGEST_SECRET);
    if (result < 0)
        return pc_fail_system(error, result, "cannot read %s %s", key, path);
    if (strlen(text) != (size_t)result)
        return pc_fail(error, -EINVAL, "%s %s is not UTF-8 text", key, path);
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    *secret = text + strspn(text, " \t\r\n");
    return **secret ? 0 : pc_fail(error, -EINVAL, "%s %s is empty", key, path);
}

static int read_secret_line(const struct pcollect_host *host, const char *key, char *text,
                            char **secret, struct pcollect_error *error)
{
    int result = read_secret(host, key, text, secret, error);
    if (result == 0 && *secret && !is_printable(*secret))
        return pc_fail(error, -EINVAL, "%s %s must hold one line of text", key,
                       host->option(host, key));
    return result;
}

static int add_header(struct curl_slist **headers, const char *start, const char *rest,
                      struct pcollect_error *error)
{
    if (!rest)
        return 0;
    struct pc_buffer line = {0};
    pc_buffer_printf(&line, "%s%s", start, rest);
    struct curl_slist *longer = line.failed ? NULL : curl_slist_append(*headers, line.data);
    pc_buffer_free(&line);
    if (!longer)
        return pc_no_memory(error);
    *headers = longer;
    return 0;
}

static int add_header_file(const struct pcollect_host *host, char *text,
                           struct curl_slist **headers, struct pcollect_error *error)
{
    char *rest;
    int result = read_secret(host, "headers_file", text, &rest, error);
    for (char *line; result == 0 && (line = strsep(&rest, "\r\n"));) {
        line += strspn(line, " \t");
        if (!line[0] || line[0] == '#')
            continue;
        size_t name_length = strcspn(line, ": \t");
        if (name_length == 0 || line[name_length] != ':' || !is_printable(line))
            return pc_fail(error, -EINVAL, "each line of headers_file %s must be NAME: VALUE",
                           host->option(host, "headers_file"));
        result = add_header(headers, "", line, error);
    }
    return result;
}

int pc_push_endpoint_authorize(const struct pcollect_host *host, CURL *transfer,
                               struct curl_slist **headers, struct pcollect_error *error)
{
    static const char *const protocol[] = {
        "Content-Encoding: snappy", "Content-Type: application/x-protobuf",
        "X-Prometheus-Remote-Write-Version: 0.1.0", "Expect:" /* none: it costs a round trip */};
    char text[LONGEST_SECRET], *secret;
    int result = 0;
    for (size_t i = 0; result == 0 && i < PC_COUNT(protocol); i++)
        result = add_header(headers, "", protocol[i], error);
    if (result == 0)
        result = add_header(headers, "X-Scope-OrgID: ", host->option(host, "tenant"), error);
    if (result == 0)
        result = add_header_file(host, text, headers, error);
    if (result == 0)
        result = read_secret_line(host, "bearer_token_file", text, &secret, error)
                     ?: add_header(headers, "Authorization: Bearer ", secret, error);
    if (result == 0)
        result = read_secret_line(host, "password_file", text, &secret, error);
    if (result < 0 || !transfer)
        return result;
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, *headers);
    return curl_easy_setopt(transfer, CURLOPT_PASSWORD, secret) ? pc_no_memory(error) : 0;
}

bool pc_push_endpoint_has_secrets(const struct pcollect_host *host)
{
    return host->option(host, "password_file") || host->option(host, "bearer_token_file") ||
           host->option(host, "headers_file");
}

static const char *find_conflict(const struct pcollect_host *host)
{
    bool user = host->option(host, "username"), password = host->option(host, "password_file");
    const char *url = host->option(host, "url"), *tenant = host->option(host, "tenant");
    if (!url)
        return "format remote_write needs a url";
    if (user != password)
        return "username and password_file go together";
    if (password && host->option(host, "bearer_token_file"))
        return "give either password_file or bearer_token_file";
    if (host->option(host, "key_file") && !host->option(host, "cert_file"))
        return "key_file needs a cert_file";
    if ((host->option(host, "ca_file") || host->option(host, "cert_file")) &&
        curl_strnequal(url, "http:", strlen("http:")))
        return "ca_file and cert_file need an https:// url";
    if (host->option_number(host, "timeout") == 0)
        return "timeout must be more than 0";
    return tenant && !is_printable(tenant) ? "tenant must be one line of text" : NULL;
}

int pc_push_endpoint_check(const struct pcollect_host *host)
{
    static const char *const tls_files[] = {"ca_file", "cert_file", "key_file"};
    const char *conflict = find_conflict(host);
    if (conflict)
        return host->fail(host, -EINVAL, "%s", conflict);
    int result = check_url(host, "url") ?: check_url(host, "proxy");
    if (result < 0)
        return result;
    struct pcollect_error error;
    struct curl_slist *headers = NULL;
    result = pc_push_endpoint_authorize(host, NULL, &headers, &error);
    curl_slist_free_all(headers);
    for (size_t i = 0; result == 0 && i < PC_COUNT(tls_files); i++) {
        const char *path = host->option(host, tls_files[i]);
        if (path && faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) < 0)
            result = pc_fail_system(&error, -errno, "cannot read %s %s", tls_files[i], path);
    }
    return result < 0 ? host->fail(host, result, "%s", error.message) : 0;
}

/* A bundle of authorities is parsed whole for each connection, which holds the loop up for tens of
 * milliseconds. Where the system also has them in a directory, only the one needed is read. */
static CURLcode choose_authorities(const char *ca_file, CURL *transfer)
{
    if (ca_file) {
        curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
        return curl_easy_setopt(transfer, CURLOPT_CAINFO, ca_file);
    }
    const char *directory = curl_version_info(CURLVERSION_NOW)->capath;
    return directory ? curl_easy_setopt(transfer, CURLOPT_CAINFO, NULL) : CURLE_OK;
}

int pc_push_endpoint_apply(const struct pcollect_host *host, CURL *transfer)
{
    const struct {
        CURLoption option;
        const char *value;
    } texts[] = {
        {CURLOPT_URL, host->option(host, "url")},
        {CURLOPT_USERNAME, host->option(host, "username")},
        {CURLOPT_SSLCERT, host->option(host, "cert_file")},
        {CURLOPT_SSLKEY, host->option(host, "key_file")},
        {CURLOPT_KEYPASSWD, ""}, /* else OpenSSL would ask on the terminal */
        {CURLOPT_USERAGENT, "pcollect/" PCOLLECT_VERSION},
        /* Empty, not unset: libcurl would look in the environment. */
        {CURLOPT_PROXY, host->option(host, "proxy") ?: ""},
        {CURLOPT_NOPROXY, ""},
    };
    CURLcode code = choose_authorities(host->option(host, "ca_file"), transfer);
    for (size_t i = 0; code == CURLE_OK && i < PC_COUNT(texts); i++)
        if (texts[i].value)
            code = curl_easy_setopt(transfer, texts[i].option, texts[i].value);
    if (code != CURLE_OK)
        return host->fail(host, -EIO, "libcurl refuses an option: %s", curl_easy_strerror(code));
    long verify = (long)host->option_number(host, "verify_tls");
    curl_easy_setopt(transfer, CURLOPT_SSL_VERIFYPEER, verify);
    curl_easy_setopt(transfer, CURLOPT_SSL_VERIFYHOST, verify * 2);
    curl_easy_setopt(transfer, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    return 0;
}
