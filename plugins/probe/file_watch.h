/*
 * Notices when a probed path comes to lead to other code.
 *
 * A new file can be run within a millisecond, and a probe takes longer to place. So the file is
 * leased meanwhile, which makes whoever opens it wait.
 */
#ifndef PLUGINS_PROBE_FILE_WATCH_H
#define PLUGINS_PROBE_FILE_WATCH_H

#include "plugins/probe/find_file.h"

struct pc_file_watch;

/* The start of the listener's own struct. */
struct pc_file_listener {
    /* The file that was probed last is being overwritten in place. */
    void (*overwritten)(struct pc_file_listener *listener);
    /* `fd` is the new file, or a negative errno. With `unused`, nobody has run it yet, and nobody
     * can until this returns. */
    void (*replaced)(struct pc_file_listener *listener, int fd, bool unused);
    struct pc_file_listener *next;
    struct pc_file_watch *watch;
};

/* Listeners of one file share a watch in the list `watches`. `pinned` is the file as it was probed.
 * Returns 0 or a negative errno. */
int pc_file_listen(const struct pcollect_host *host, struct pc_file_watch **watches,
                   const struct pc_probe_file *file, int pinned, struct pc_file_listener *listener);
void pc_file_stop_listening(struct pc_file_watch **watches, struct pc_file_listener *listener);

/* Tells the listeners of any change that they have not heard of yet. */
void pc_file_watch_look(struct pc_file_watch *watch);

/* Whether it is certain that no process has the file open or mapped. */
bool pc_file_is_unused(int pinned);

#endif
