#include "plugins/probe/file_watch.h"

#include "lib/base/clock.h"
#include "lib/base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

/* For what inotify does not tell: a link further up the path, or a file on another machine. */
#define LOOK_INTERVAL_NS PC_SECOND

enum {
    ARRIVALS = IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE | IN_EXCL_UNLINK,
    QUICK_WRITER_MS = 20,
    MOST_USES_HEARD = 64 /* between looks, so that a busy folder costs little */
};

struct pc_file_watch {
    const struct pcollect_host *host;
    struct pc_file_watch *next;
    struct pc_file_listener *listeners;
    struct pcollect_timer *timer;
    struct pc_probe_file file;
    struct stat known;
    char real[PATH_MAX];               /* of the known file */
    int inotify;                       /* or -1 */
    int link_folder, folder, contents; /* its watches; `folder` holds the file itself */
    unsigned uses_heard;
    bool hears_uses;  /* the folder's watch tells when a reader closes a file */
    bool arrived;     /* a file has come to have the known one's name */
    bool maybe_used;  /* since it arrived */
    bool writing;     /* its writer has not closed it */
    bool modified;    /* the known file itself has been written to */
    bool overwritten; /* the listeners have been told so */
};

/* The kernel signals a lease's holder when someone waits. This makes that a signal which is ignored
 * by default, and then addresses it to nobody. Returns 0 or a negative errno. */
static int lease(int fd, int kind)
{
    if (fcntl(fd, F_SETSIG, SIGURG) < 0 || fcntl(fd, F_SETLEASE, kind) < 0)
        return -errno;
    fcntl(fd, F_SETOWN, 0);
    return 0;
}

bool pc_file_is_unused(int pinned)
{
    int fd = pc_probe_file_read(pinned);
    bool unused = fd >= 0 && lease(fd, F_WRLCK) == 0;
    pc_close(&fd);
    return unused;
}

static int add_watch(const struct pc_file_watch *watch, int pinned, uint32_t events)
{
    char path[PC_FD_PATH_SIZE];
    return pinned < 0 ? -1 : inotify_add_watch(watch->inotify, pc_fd_path(pinned, path), events);
}

/* Returns the watch on the folder that holds the known file, or -1. */
static int watch_folder(struct pc_file_watch *watch, bool hear_uses)
{
    struct pc_probe_file real = {.root = watch->file.root, .inside = watch->file.inside};
    size_t length = strlen(watch->real);
    if (watch->inotify < 0 || !length || real.inside + length >= sizeof(real.path))
        return -1;
    memcpy(real.path + real.inside, watch->real, length + 1);
    int pinned = pc_probe_file_pin(&real, true);
    int folder = add_watch(watch, pinned, ARRIVALS | (hear_uses ? IN_CLOSE_NOWRITE : 0));
    pc_close(&pinned);
    return folder;
}

static void listen_to_uses(struct pc_file_watch *watch, bool on)
{
    watch->uses_heard = 0;
    if (on != watch->hears_uses)
        watch->hears_uses = watch_folder(watch, on) == watch->folder && watch->folder >= 0 && on;
    watch->maybe_used |= watch->arrived && !watch->hears_uses;
}

static void forget_watch(const struct pc_file_watch *watch, int old)
{
    if (old >= 0 && old != watch->link_folder && old != watch->folder && old != watch->contents)
        inotify_rm_watch(watch->inotify, old);
}

static void adopt(struct pc_file_watch *watch, int pinned)
{
    int old[] = {watch->link_folder, watch->folder, watch->contents};
    fstat(pinned, &watch->known);
    pc_real_path(pinned, watch->real);
    watch->arrived = watch->maybe_used = watch->writing = false;
    watch->modified = watch->overwritten = false;
    if (watch->inotify < 0)
        return;
    int link_folder = pc_probe_file_pin(&watch->file, true);
    watch->link_folder = add_watch(watch, link_folder, ARRIVALS | IN_MASK_ADD);
    pc_close(&link_folder);
    watch->folder = watch_folder(watch, true);
    watch->hears_uses = watch->folder >= 0;
    watch->contents = add_watch(watch, pinned, IN_MODIFY);
    for (size_t i = 0; i < sizeof(old) / sizeof(old[0]); i++)
        forget_watch(watch, old[i]);
}

/* Returns whether the path may lead to other code now. */
static bool take_event(struct pc_file_watch *watch, const struct inotify_event *event)
{
    const char *name = event->len ? event->name : "";
    bool is_ours = event->wd == watch->folder && strcmp(name, basename(watch->real)) == 0;
    if (event->mask & IN_Q_OVERFLOW)
        return watch->maybe_used = true;
    if (event->wd == watch->contents && event->mask & IN_MODIFY)
        return watch->modified = watch->writing = watch->arrived = true;
    if (event->mask & IN_CLOSE_NOWRITE) {
        watch->maybe_used |= is_ours && watch->arrived;
        watch->uses_heard++;
        return false;
    }
    if (!is_ours)
        return event->wd == watch->link_folder && strcmp(name, basename(watch->file.path)) == 0;
    watch->maybe_used |= !watch->hears_uses;
    watch->writing = event->mask & IN_CREATE;
    return watch->arrived = true;
}

/* Returns whether the path may lead to other code now. */
static bool take_events(struct pc_file_watch *watch)
{
    _Alignas(struct inotify_event) char bytes[4096];
    bool changed = false, written = false;
    for (ssize_t length;
         watch->inotify >= 0 && (length = read(watch->inotify, bytes, sizeof(bytes))) > 0;) {
        for (const char *at = bytes; at < bytes + length;) {
            const struct inotify_event *event = (const void *)at;
            changed |= take_event(watch, event);
            written |= event->mask & (IN_CREATE | IN_CLOSE_WRITE);
            at += sizeof(*event) + event->len;
        }
    }
    /* A file that is written beside the known one may be about to replace it. */
    if (written || watch->uses_heard > MOST_USES_HEARD)
        listen_to_uses(watch, written);
    return changed;
}

static void announce_overwriting(struct pc_file_watch *watch)
{
    if (!watch->modified || watch->overwritten)
        return;
    watch->overwritten = true;
    for (struct pc_file_listener *each = watch->listeners; each; each = each->next)
        each->overwritten(each);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static void announce_replacement(struct pc_file_watch *watch, int pinned, const struct stat *status)
{
    char real[PATH_MAX];
    int fd = pc_probe_file_read(pinned);
    bool leased = fd >= 0 && lease(fd, F_WRLCK) == 0;
    /* Only a writer keeps a reader's lease off. Nobody can run the file until it is done. */
    if (!status->st_size || (fd >= 0 && !leased && lease(fd, F_RDLCK) == -EAGAIN)) {
        pc_close(&fd);
        return;
    }
    /* Whoever had it open has closed it, or there would be no lease. So that has been heard. */
    take_events(watch);
    pc_real_path(pinned, real);
    bool unused = leased && watch->arrived && !watch->maybe_used && strcmp(real, watch->real) == 0;
    announce_overwriting(watch);
    adopt(watch, pinned);
    for (struct pc_file_listener *each = watch->listeners; each; each = each->next)
        each->replaced(each, fd, unused);
    if (fd >= 0)
        fcntl(fd, F_SETLEASE, F_UNLCK);
    pc_close(&fd);
}

static void compare(struct pc_file_watch *watch, bool patient)
{
    struct stat status;
    int pinned = pc_probe_file_pin(&watch->file, false);
    if (pinned >= 0 && fstat(pinned, &status) == 0) {
        bool same = is_same_file(&status, &watch->known);
        watch->modified |=
            same && (status.st_size != watch->known.st_size ||
                     (watch->contents < 0 &&
                      memcmp(&status.st_mtim, &watch->known.st_mtim, sizeof(status.st_mtim)) != 0));
        if (same && !watch->modified)
            watch->arrived = watch->maybe_used = watch->writing = false;
        else if (!(patient && watch->writing && status.st_nlink == 1))
            announce_replacement(watch, pinned, &status);
    }
    announce_overwriting(watch);
    pc_close(&pinned);
}

/* Taking a probe off an overwritten file takes long enough for the new code to be run unseen. So a
 * writer that is quick is waited for, and the file is leased first. */
static void await_writer(struct pc_file_watch *watch)
{
    uint64_t deadline_ns = pc_clock_ns(CLOCK_MONOTONIC) + QUICK_WRITER_MS * PC_MILLISECOND;
    struct pollfd events = {.fd = watch->inotify, .events = POLLIN};
    while (watch->modified && watch->writing && !watch->overwritten &&
           pc_clock_ns(CLOCK_MONOTONIC) < deadline_ns && poll(&events, 1, QUICK_WRITER_MS) > 0)
        take_events(watch);
}

static void on_events(void *context, uint32_t epoll_events)
{
    (void)epoll_events;
    if (!take_events(context))
        return;
    await_writer(context);
    compare(context, true);
}

void pc_file_watch_look(struct pc_file_watch *watch)
{
    take_events(watch);
    compare(watch, false);
}

static void look_regularly(void *context)
{
    struct pc_file_watch *watch = context;
    pc_file_watch_look(watch);
    listen_to_uses(watch, true);
    watch->host->set_timer(watch->host, watch->timer,
                           pc_clock_ns(CLOCK_MONOTONIC) + LOOK_INTERVAL_NS);
}

static void free_watch(struct pc_file_watch *watch)
{
    watch->host->free_timer(watch->host, watch->timer);
    if (watch->inotify >= 0)
        watch->host->unwatch(watch->host, watch->inotify);
    pc_close(&watch->inotify);
    pc_close(&watch->file.root);
    free(watch);
}

/* Without inotify, of which each user has only so many, a change is noticed later and is a gap. */
static int start_watch(struct pc_file_watch *watch, const struct pc_probe_file *file, int pinned)
{
    const struct pcollect_host *host = watch->host;
    watch->file = *file;
    watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    watch->link_folder = watch->folder = watch->contents = -1;
    if (file->root >= 0 && (watch->file.root = fcntl(file->root, F_DUPFD_CLOEXEC, 0)) < 0)
        return -errno;
    if (!(watch->timer = host->new_timer(host, look_regularly, watch)))
        return -ENOMEM;
    host->set_timer(host, watch->timer, pc_clock_ns(CLOCK_MONOTONIC) + LOOK_INTERVAL_NS);
    adopt(watch, pinned);
    return watch->inotify < 0 ? 0 : host->watch(host, watch->inotify, EPOLLIN, on_events, watch);
}

int pc_file_listen(const struct pcollect_host *host, struct pc_file_watch **watches,
                   const struct pc_probe_file *file, int pinned, struct pc_file_listener *listener)
{
    struct stat status;
    struct pc_file_watch *watch = *watches;
    if (fstat(pinned, &status) < 0)
        return -errno;
    while (watch &&
           (strcmp(watch->file.path, file->path) != 0 || !is_same_file(&watch->known, &status)))
        watch = watch->next;
    if (!watch) {
        if (!(watch = calloc(1, sizeof(*watch))))
            return -ENOMEM;
        watch->host = host;
        int result = start_watch(watch, file, pinned);
        if (result < 0) {
            free_watch(watch);
            return result;
        }
        watch->next = *watches;
        *watches = watch;
    }
    listener->watch = watch;
    listener->next = watch->listeners;
    watch->listeners = listener;
    return 0;
}

void pc_file_stop_listening(struct pc_file_watch **watches, struct pc_file_listener *listener)
{
    struct pc_file_watch *watch = listener->watch;
    if (!watch)
        return;
    struct pc_file_listener **link = &watch->listeners;
    while (*link != listener)
        link = &(*link)->next;
    *link = listener->next;
    listener->watch = NULL;
    if (watch->listeners)
        return;
    while (*watches != watch)
        watches = &(*watches)->next;
    *watches = watch->next;
    free_watch(watch);
}
