#include "plugins/outputs/prometheus/textfile.h"

#include "lib/base/clock.h"
#include "lib/base/condition.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/base/signals.h"
#include "lib/files/claim.h"

#include <pthread.h>
#include <stdlib.h>

struct pc_textfile {
    char *path;
    unsigned owner;
    int claim; /* only the thread that writes uses it */
    unsigned users;
    bool threaded, failure_logged;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    struct pc_buffer page;
    bool waiting, writing, closing, done;
    bool abandoned;                /* the thread frees it all, if its write ever returns */
    struct pcollect_error outcome; /* of the last write */
};

/* Renaming over a device would replace the device, for root even /dev/null. */
static int resolve(struct pc_path *path, const char *text, struct pcollect_error *error)
{
    int result = pc_path_resolve(path, text, error);
    if (result == 0 && path->exists && (path->kernel_link || !S_ISREG(path->status.st_mode)))
        return pc_fail(error, -EINVAL, "it is not a regular file");
    return result;
}

int pc_textfile_check(const struct pcollect_host *host)
{
    const char *text = host->option(host, "path");
    if (strcmp(text, "-") == 0)
        return host->fail(host, -EINVAL, "a textfile is replaced whole, so path must name a file");
    struct pc_path path;
    struct pcollect_error error;
    int result = resolve(&path, text, &error) ?: pc_path_check_directory(&path, &error);
    pc_path_close(&path);
    return result < 0 ? host->fail(host, result, "cannot write %s: %s", text, error.message) : 0;
}

/* The path is followed anew each time, so a directory that was removed and made again is found. */
static int claim(struct pc_textfile *file, struct pc_path *path, struct pcollect_error *error)
{
    int renewed = -1;
    int result =
        resolve(path, file->path, error) ?: pc_claim_path(&renewed, path, 0, file->owner, error);
    if (result == 0) {
        pc_close(&file->claim);
        file->claim = renewed;
    }
    return result;
}

static int claim_first(struct pc_textfile *file, const struct pcollect_host *host)
{
    struct pc_path path;
    struct pcollect_error error;
    int result = claim(file, &path, &error);
    pc_path_close(&path);
    return result < 0 ? host->fail(host, result, "cannot write %s: %s", file->path, error.message)
                      : 0;
}

static void replace(struct pc_textfile *file, const struct pc_buffer *page,
                    struct pcollect_error *outcome)
{
    const char *text = file->path;
    struct pc_path path = {.directory = -1};
    int result = page->failed ? pc_no_memory(outcome) : claim(file, &path, outcome);
    if (result < 0)
        pc_fail_at(outcome, result, "cannot write %s", text);
    else if ((result = pc_path_replace(&path, page->data, page->length, 0644)) < 0)
        pc_fail_system(outcome, result, "cannot write %s", text);
    outcome->code = result < 0 ? -EIO : 0;
    pc_path_close(&path);
}

static void free_textfile(struct pc_textfile *file)
{
    pthread_cond_destroy(&file->changed);
    pthread_mutex_destroy(&file->lock);
    pc_buffer_free(&file->page);
    pc_close(&file->claim);
    free(file->path);
    free(file);
}

static void swap(struct pc_buffer *left, struct pc_buffer *right)
{
    struct pc_buffer kept = *left;
    *left = *right;
    *right = kept;
}

static void *write_pages(void *context)
{
    struct pc_textfile *file = context;
    struct pc_buffer page = {0};
    struct pcollect_error outcome;
    pthread_mutex_lock(&file->lock);
    while (!file->abandoned && (file->waiting || !file->closing)) {
        if (!file->waiting) {
            pthread_cond_wait(&file->changed, &file->lock);
            continue;
        }
        swap(&page, &file->page);
        file->waiting = false;
        file->writing = true;
        pthread_mutex_unlock(&file->lock);
        replace(file, &page, &outcome);
        pthread_mutex_lock(&file->lock);
        file->writing = false;
        file->outcome = outcome;
    }
    bool abandoned = file->abandoned;
    file->done = true;
    pthread_cond_signal(&file->changed);
    pthread_mutex_unlock(&file->lock);
    pc_buffer_free(&page);
    if (abandoned)
        free_textfile(file);
    return NULL;
}

int pc_textfile_open(struct pc_textfile **opened, const struct pcollect_host *host,
                     struct pc_textfile *previous)
{
    const char *path = host->option(host, "path");
    if (previous && strcmp(previous->path, path) == 0) {
        previous->users++;
        *opened = previous;
        return 0;
    }
    struct pc_textfile *file = malloc(sizeof(*file));
    if (!file)
        return -ENOMEM;
    *file = (struct pc_textfile){.path = strdup(path),
                                 .owner = pc_claim_owner(host->health(host)),
                                 .claim = -1,
                                 .users = 1,
                                 .threaded = host->writer_threads,
                                 .lock = PTHREAD_MUTEX_INITIALIZER};
    pc_condition_init(&file->changed);
    int result = file->path ? claim_first(file, host) : -ENOMEM;
    if (result == 0 && file->threaded)
        result = pc_start_thread(&file->thread, NULL, write_pages, file);
    if (result < 0)
        free_textfile(file);
    else
        *opened = file;
    return result;
}

void pc_textfile_write(struct pc_textfile *file, const struct pcollect_host *host,
                       struct pc_buffer *page)
{
    pthread_mutex_lock(&file->lock);
    if (file->threaded) {
        swap(page, &file->page);
        file->waiting = true;
        pthread_cond_signal(&file->changed);
    } else {
        sigset_t before;
        pc_hold_write_signals(&before);
        replace(file, page, &file->outcome);
        pc_release_write_signals(&before, file->outcome.code < 0);
    }
    struct pcollect_error outcome = file->outcome;
    pthread_mutex_unlock(&file->lock);
    bool failed = outcome.code < 0;
    if (failed && !file->failure_logged)
        host->log(host, PCOLLECT_LOG_ERROR, "%s; trying again each interval", outcome.message);
    else if (!failed && file->failure_logged)
        host->log(host, PCOLLECT_LOG_WARNING, "writing %s again", file->path);
    file->failure_logged = failed;
}

bool pc_textfile_would_wait(struct pc_textfile *file)
{
    if (!file || file->users > 1)
        return false;
    pthread_mutex_lock(&file->lock);
    bool busy = file->waiting || file->writing;
    pthread_mutex_unlock(&file->lock);
    return busy;
}

/* False if the thread is stuck, and has been left with the file. */
static bool join(struct pc_textfile *file, uint64_t patience_ns)
{
    struct timespec deadline = pc_timespec(pc_clock_ns(CLOCK_MONOTONIC) + patience_ns);
    pthread_t thread = file->thread;
    pthread_mutex_lock(&file->lock);
    file->closing = true;
    pthread_cond_signal(&file->changed);
    for (int waited = 0; !file->done && waited == 0;)
        waited = pthread_cond_timedwait(&file->changed, &file->lock, &deadline);
    bool done = !file->waiting && !file->writing;
    file->abandoned = !done;
    pthread_mutex_unlock(&file->lock);
    if (done)
        pthread_join(thread, NULL);
    else
        pthread_detach(thread);
    return done;
}

int pc_textfile_close(struct pc_textfile *file, const struct pcollect_host *host)
{
    if (!file || --file->users > 0)
        return 0;
    if (file->threaded && !join(file, host->patience_ns))
        return host->fail(host, -ETIMEDOUT, "cannot write %s: its file system does not answer",
                          host->option(host, "path"));
    int result = file->outcome.code;
    if (result < 0)
        host->fail(host, result, "%s", file->outcome.message);
    free_textfile(file);
    return result;
}
