/* How text is written in an INI file: comments, quotes and variables. Messages name no place. */
#ifndef LIB_CONFIG_SYNTAX_H
#define LIB_CONFIG_SYNTAX_H

#include "lib/base/buffer.h"
#include "lib/config/model.h"

/* Replaces `clean` with the line, without its comment and the white space at its end.
 * `expression` is the one that the line may continue, or NULL. */
int pc_ini_clean_line(const char *line, size_t length, const struct pc_buffer *expression,
                      struct pc_buffer *clean, struct pcollect_error *error);

/* The length of the key if the line is "key = value" or "key: value", else 0. */
size_t pc_ini_key_length(const char *line);

/* If the whole text is one quoted string, leaves what it stands for in its place. */
int pc_ini_unquote(char *text, struct pcollect_error *error);

/* Appends the text, in quotes unless it would be read back the same without. */
void pc_ini_write(struct pc_buffer *out, const char *text);

/* Would it be read back the same as one line of a list? */
bool pc_ini_is_plain(const char *text, size_t length);

/* Appends the text with its variables replaced, or with "${" escaped so that none will be. */
int pc_ini_expand(struct pcollect_config *config, const char *text, struct pc_buffer *out,
                  struct pcollect_error *error);
void pc_ini_escape_variables(struct pc_buffer *out, const char *text);

#endif
