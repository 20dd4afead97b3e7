/* The subcommands that look without collecting. Each returns the exit status. */
#ifndef CLI_INSPECT_H
#define CLI_INSPECT_H

#include "cli/arguments.h"
#include "lib/base/buffer.h"

int pc_check(const struct pc_arguments *arguments);
int pc_list(const struct pc_arguments *arguments);
int pc_snapshot(const struct pc_arguments *arguments);

/* Reports a `check` whose command line is wrong, also as JSON if that has --json. */
int pc_check_refuse(char **argv, struct pcollect_error *error);

/* Runs `inspect` on an engine for the arguments, or obeys --print-config. If there can be no
 * engine, `inspect` gets NULL and the error. */
int pc_inspect(const struct pc_arguments *arguments,
               int (*inspect)(const struct pc_arguments *arguments, struct pcollect_engine *engine,
                              struct pcollect_error *error));

/* Appends `text`, escaped for a terminal, and spaces up to `width`. */
void pc_append_cell(struct pc_buffer *line, const char *text, size_t width);

/* Appends ,"name":"value", or nothing if the value is NULL or empty. */
void pc_append_member(struct pc_buffer *json, const char *name, const char *value);
/* The same for words that spaces separate, as an array. */
void pc_append_words(struct pc_buffer *json, const char *name, const char *words);
/* Ends a line of a list with those details that have a text. Each is what goes before the text, the
 * text, and what goes after it. */
void pc_append_details(struct pc_buffer *line, const char *const (*details)[3], size_t count);

/* `list metrics`, for pc_inspect. */
int pc_list_metrics_command(const struct pc_arguments *arguments, struct pcollect_engine *engine,
                            struct pcollect_error *error);

#endif
