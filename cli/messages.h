/* Lines for standard error, which during a run must not make us wait for its reader. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <stdbool.h>
#include <stdint.h>

/* Writes "pcollect: TEXT" and a newline. */
void pc_messages_write(const char *text);

/* From now on a thread writes the lines, and they queue while standard error takes none. */
void pc_messages_start_queue(void);

/* Nothing is collected any more, so the lines that are left are not worth starting the thread. */
void pc_messages_wind_down(void);

/* Writes what is queued, for as long as `keep_waiting` returns true, and ends the queueing. */
void pc_messages_end_queue(bool (*keep_waiting)(void *context, uint64_t progress_ns),
                           void *context);

#endif
