/* A file that is replaced whole with each page, on a thread of its own if the host allows one. */
#ifndef PLUGINS_OUTPUTS_PROMETHEUS_TEXTFILE_H
#define PLUGINS_OUTPUTS_PROMETHEUS_TEXTFILE_H

#include "lib/base/buffer.h"

#include <pcollect/plugin.h>

struct pc_textfile;

/* Could the file that `path` names be replaced? */
int pc_textfile_check(const struct pcollect_host *host);

/* Shares `previous`, which may be NULL, if that has the same path: two writers could put an older
 * page over a newer one. */
int pc_textfile_open(struct pc_textfile **opened, const struct pcollect_host *host,
                     struct pc_textfile *previous);

/* Takes the page, in place of one that still waits, and leaves another buffer to fill next time.
 * Logs when writing starts to fail, and when it works again. */
void pc_textfile_write(struct pc_textfile *file, const struct pcollect_host *host,
                       struct pc_buffer *page);

/* Would closing have to wait for a page? Accepts NULL. */
bool pc_textfile_would_wait(struct pc_textfile *file);

/* Fails if the last page could not be written within the host's patience. Accepts NULL. */
int pc_textfile_close(struct pc_textfile *file, const struct pcollect_host *host);

#endif
