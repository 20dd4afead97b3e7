#include "plugins/outputs/http/tls.h"

#include "lib/base/error.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <gnutls/abstract.h>
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <stdlib.h>

enum { LONGEST_FILE = 256 * 1024 };

struct pc_http_certificate {
    gnutls_certificate_credentials_t credentials;
    unsigned users;
};

struct files {
    struct pc_buffer chain, key;
};

struct pc_http_tls {
    struct pc_http_certificate *certificate;
    struct files loaded;
    bool complained;
};

static void free_files(struct files *files)
{
    pc_buffer_free(&files->chain);
    pc_buffer_free(&files->key);
}

static bool same_bytes(const struct pc_buffer *a, const struct pc_buffer *b)
{
    return a->data && a->length == b->length && memcmp(a->data, b->data, a->length) == 0;
}

/* `what` is the end of the line that starts the part which the file must have. */
static int read_pem(const struct pcollect_host *host, const char *key, const char *what,
                    struct pc_buffer *text, struct pcollect_error *error)
{
    const char *path = host->option(host, key);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not stop the loop */
    int result = fd < 0 ? -errno : pc_read_all(fd, text, LONGEST_FILE);
    pc_close(&fd);
    if (result == -EFBIG)
        return pc_fail(error, -EINVAL, "%s %s is over the limit of %d KiB", key, path,
                       LONGEST_FILE / 1024);
    if (result < 0 || !text->data)
        return pc_fail_system(error, result, "cannot read %s %s", key, path);
    if (strlen(text->data) != text->length)
        return pc_fail(error, -EINVAL, "%s %s is not PEM text; convert DER, PKCS #12 or UTF-16",
                       key, path);
    if (!strstr(text->data, what))
        return pc_fail(error, -EINVAL, "%s %s has no line like -----BEGIN %s", key, path, what);
    return 0;
}

static const char *key_option(const struct pcollect_host *host)
{
    return host->option(host, "key_file") ? "key_file" : "cert_file";
}

static int read_files(const struct pcollect_host *host, struct files *files,
                      struct pcollect_error *error)
{
    return read_pem(host, "cert_file", "CERTIFICATE-----", &files->chain, error)
               ?: read_pem(host, key_option(host), "PRIVATE KEY-----", &files->key, error);
}

static int explain(const struct pcollect_host *host, const struct files *files, int code,
                   struct pcollect_error *error)
{
    const char *chain = host->option(host, "cert_file"),
               *key = host->option(host, key_option(host));
    if (code == GNUTLS_E_MEMORY_ERROR)
        return pc_no_memory(error);
    if (code == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return pc_fail(error, -EINVAL, "the key in %s is not that of the first certificate in %s",
                       key, chain);
    if (memmem(files->key.data ?: "", files->key.length, "ENCRYPTED", strlen("ENCRYPTED")))
        return pc_fail(error, -EINVAL, "the key in %s has a passphrase; save it without one", key);
    return pc_fail(error, -EINVAL, "cannot use the certificate in %s with the key in %s: %s", chain,
                   key, gnutls_strerror(code));
}

static gnutls_datum_t datum_of(const struct pc_buffer *text)
{
    return (gnutls_datum_t){(unsigned char *)text->data, (unsigned)text->length};
}

/* GnuTLS leaks a certificate of a chain that it cannot parse, and a damaged file is tried again for
 * each client. So each certificate is first parsed alone. Returns GnuTLS's code. */
static int check_chain(const struct pc_buffer *chain)
{
    static const char start[] = "-----BEGIN CERTIFICATE";
    int code = 0;
    for (char *at = strstr(chain->data ?: "", start); code >= 0 && at; at = strstr(at + 1, start)) {
        gnutls_x509_crt_t certificate;
        gnutls_datum_t rest = {(unsigned char *)at, (unsigned)strlen(at)};
        if ((code = gnutls_x509_crt_init(&certificate)) < 0)
            break;
        code = gnutls_x509_crt_import(certificate, &rest, GNUTLS_X509_FMT_PEM);
        gnutls_x509_crt_deinit(certificate);
    }
    return code;
}

/* On success it exchanges `files` for those that were loaded before. */
static int load(struct pc_http_tls *tls, const struct pcollect_host *host, struct files *files,
                struct pcollect_error *error)
{
    struct pc_http_certificate *certificate = calloc(1, sizeof(*certificate));
    if (!certificate || gnutls_certificate_allocate_credentials(&certificate->credentials) < 0) {
        free(certificate);
        return pc_no_memory(error);
    }
    certificate->users = 1;
    gnutls_datum_t chain = datum_of(&files->chain), key = datum_of(&files->key);
    int code = check_chain(&files->chain);
    if (code >= 0)
        code = gnutls_certificate_set_x509_key_mem(certificate->credentials, &chain, &key,
                                                   GNUTLS_X509_FMT_PEM);
    if (code < 0) {
        pc_http_certificate_release(certificate);
        return explain(host, files, code, error);
    }
    pc_http_certificate_release(tls->certificate);
    tls->certificate = certificate;
    struct files before = tls->loaded;
    tls->loaded = *files;
    *files = before;
    return 0;
}

/* The contents are compared, since a renewal may keep a file's size and time. */
static int follow_files(struct pc_http_tls *tls, const struct pcollect_host *host,
                        struct pcollect_error *error)
{
    struct files files = {0};
    int result = read_files(host, &files, error);
    if (result == 0 && !(tls->certificate && same_bytes(&files.chain, &tls->loaded.chain) &&
                         same_bytes(&files.key, &tls->loaded.key)))
        result = load(tls, host, &files, error);
    free_files(&files);
    return result;
}

int pc_http_tls_open(struct pc_http_tls **opened, const struct pcollect_host *host,
                     struct pcollect_error *error)
{
    *opened = NULL;
    if (MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return pc_fail(error, -ENOTSUP,
                       "cert_file needs TLS, and this libmicrohttpd was built without it");
    *opened = calloc(1, sizeof(**opened));
    return *opened ? follow_files(*opened, host, error) : pc_no_memory(error);
}

void pc_http_tls_close(struct pc_http_tls *tls)
{
    if (!tls)
        return;
    pc_http_certificate_release(tls->certificate);
    free_files(&tls->loaded);
    free(tls);
}

/* The daemon cannot change its certificate, so it gets none, and each connection its own. */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *authorities,
                          int authority_count, const gnutls_pk_algorithm_t *algorithms,
                          int algorithm_count, gnutls_pcert_st **chain, unsigned *chain_length,
                          gnutls_privkey_t *key)
{
    (void)session, (void)authorities, (void)authority_count, (void)algorithms;
    (void)algorithm_count, (void)chain, (void)key;
    *chain_length = 0;
    return -1;
}

void pc_http_tls_options(struct MHD_OptionItem *options)
{
    options[0] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)no_certificate};
    options[1] = (struct MHD_OptionItem){MHD_OPTION_HTTPS_PRIORITIES, 0,
                                         (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"};
}

struct pc_http_certificate *pc_http_tls_attach(struct pc_http_tls *tls,
                                               const struct pcollect_host *host,
                                               struct MHD_Connection *connection)
{
    struct pcollect_error error;
    bool failed = follow_files(tls, host, &error) < 0;
    if (failed && !tls->complained)
        host->log(host, PCOLLECT_LOG_WARNING, "keeping the earlier certificate: %s", error.message);
    tls->complained = failed;
    gnutls_session_t session =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
    if (gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->certificate->credentials) < 0)
        return NULL;
    tls->certificate->users++;
    return tls->certificate;
}

void pc_http_certificate_release(struct pc_http_certificate *certificate)
{
    if (!certificate || --certificate->users > 0)
        return;
    gnutls_certificate_free_credentials(certificate->credentials);
    free(certificate);
}
