/* What each of our programs does as a process: descriptors, messages and exit statuses. */
#ifndef CLI_PROCESS_H
#define CLI_PROCESS_H

#include "cli/arguments.h"
#include "lib/base/buffer.h"

enum { PC_EXIT_FAILURE = 1, PC_EXIT_USAGE = 2 };

/* Call it first. It holds the places of closed standard streams, raises the descriptor limit, has
 * failed writes return an error instead of a signal, and finds the plugins, whose directory is
 * `plugins_from_program` relative to this program's. */
void pc_process_begin(const char *plugins_from_program);

/* Undoes that for a program that is about to be executed. It is async-signal-safe. */
void pc_process_restore(void);

/* Call it last. Flushes standard output and returns `status`, or 1 if output was lost. */
int pc_process_end(int status);

const char *pc_plugin_directory(void); /* NULL if it cannot be told */

/* Options with the plugin directory, the command, the invocation and a log to standard error. */
struct pcollect_options pc_engine_options(const struct pc_arguments *arguments);

/* Writes "pcollect: ..." and a newline to standard error, with control characters escaped. */
void pc_say(const char *format, ...) PCOLLECT_PRINTF(1, 2);

/* Moves the text to standard output. */
int pc_print_buffer(struct pc_buffer *text, struct pcollect_error *error);

/* Says the message, and returns the exit status for it. */
int pc_report(const struct pcollect_error *error);

#endif
