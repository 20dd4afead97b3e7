#include "plugins/outputs/push/endpoint.h"

#include "lib/base/error.h"
#include "lib/base/url.h"
#include "lib/base/vector.h"
#include "plugins/outputs/push/credentials.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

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
    if (strstr(strchrnul(text, '?'), PC_HIDDEN))
        return host->fail(
            host, -EINVAL,
            "%s has " PC_HIDDEN " where --print-config hid a value; put the value back", key);
    return 0;
}

static bool is_printable(const char *text)
{
    while (*text >= ' ' && *text <= '~')
        text++;
    return !*text;
}

bool pc_push_endpoint_has_secrets(const struct pcollect_host *host)
{
    return host->option(host, "password_file") || host->option(host, "bearer_token_file") ||
           host->option(host, "headers_file") || strchr(host->option(host, "url"), '?');
}

static const char *find_conflict(const struct pcollect_host *host)
{
    const char *user = host->option(host, "username"),
               *password = host->option(host, "password_file");
    const char *url = host->option(host, "url"), *tenant = host->option(host, "tenant");
    if (!user != !password)
        return "username and password_file go together";
    if (user && strchr(user, ':'))
        return "a username cannot have a ':', and the password goes in password_file";
    if (password && host->option(host, "bearer_token_file"))
        return "give either password_file or bearer_token_file";
    if (host->option(host, "key_file") && !host->option(host, "cert_file"))
        return "key_file needs a cert_file";
    if ((host->option(host, "ca_file") || host->option(host, "cert_file")) &&
        curl_strnequal(url, "http:", strlen("http:")))
        return "ca_file and cert_file need an https:// url";
    if (host->option_number(host, "timeout") == 0)
        return "timeout must be more than 0";
    return tenant && !is_printable(tenant) ? "tenant must be one line of ASCII text" : NULL;
}

/* Left to curl_easy_init, two engines' threads could do this at once, which is safe only from
 * libcurl 7.84. After a failure that tries again. */
static void start_libcurl(void)
{
    curl_global_init(CURL_GLOBAL_ALL);
}

int pc_push_endpoint_check(const struct pcollect_host *host,
                           const struct pc_push_protocol *protocol)
{
    static const char *const tls_files[] = {"ca_file", "cert_file", "key_file"};
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_libcurl);
    if (!host->option(host, "url"))
        return host->fail(host, -EINVAL, "format %s needs a url", protocol->format);
    const char *conflict = find_conflict(host);
    if (conflict)
        return host->fail(host, -EINVAL, "%s", conflict);
    int result = check_url(host, "url") ?: check_url(host, "proxy");
    if (result < 0)
        return result;
    struct pcollect_error error;
    struct pc_push_credentials credentials = {0};
    result = pc_push_credentials_read(&credentials, host, protocol, &error);
    pc_push_credentials_free(&credentials);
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

bool pc_push_endpoint_trust_bundle(const struct pcollect_host *host, CURL *transfer)
{
    const curl_version_info_data *built = curl_version_info(CURLVERSION_NOW);
    return !host->option(host, "ca_file") && built->capath && built->cainfo &&
           faccessat(AT_FDCWD, built->cainfo, R_OK, AT_EACCESS) == 0 &&
           curl_easy_setopt(transfer, CURLOPT_CAINFO, built->cainfo) == CURLE_OK;
}

static CURLcode set_url(const char *url, const char *default_path, CURL *transfer)
{
    const char *authority = strstr(url, "://") + strlen("://");
    const char *path = authority + strcspn(authority, "/?#"), *rest = path + (*path == '/');
    if (!default_path || strcspn(rest, "?#") > 0)
        return curl_easy_setopt(transfer, CURLOPT_URL, url);
    struct pc_buffer whole = {0};
    pc_buffer_printf(&whole, "%.*s%s%s", (int)(path - url), url, default_path, rest);
    CURLcode code =
        whole.failed ? CURLE_OUT_OF_MEMORY : curl_easy_setopt(transfer, CURLOPT_URL, whole.data);
    pc_buffer_free(&whole);
    return code;
}

int pc_push_endpoint_apply(const struct pcollect_host *host,
                           const struct pc_push_protocol *protocol, CURL *transfer)
{
    char user_agent[64];
    snprintf(user_agent, sizeof(user_agent), "pcollect/%s", host->version);
    const struct {
        CURLoption option;
        const char *value;
    } texts[] = {
        {CURLOPT_USERNAME, host->option(host, "username")},
        {CURLOPT_SSLCERT, host->option(host, "cert_file")},
        {CURLOPT_SSLKEY, host->option(host, "key_file")},
        {CURLOPT_KEYPASSWD, ""}, /* else OpenSSL would ask on the terminal */
        {CURLOPT_USERAGENT, user_agent},
        /* Empty, not unset: libcurl would look in the environment. */
        {CURLOPT_PROXY, host->option(host, "proxy") ?: ""},
        {CURLOPT_NOPROXY, ""},
    };
    CURLcode code = set_url(host->option(host, "url"), protocol->default_path, transfer)
                        ?: choose_authorities(host->option(host, "ca_file"), transfer);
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
