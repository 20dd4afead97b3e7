/* Text from users or the system, appended so that it stays text wherever it is read. */
#ifndef LIB_BASE_ESCAPE_H
#define LIB_BASE_ESCAPE_H

#include "lib/base/buffer.h"

/* A JSON string with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void pc_escape_json(struct pc_buffer *buffer, const char *text);
void pc_escape_json_bytes(struct pc_buffer *buffer, const char *text, size_t length);

/* Only that replacement, for a format that needs UTF-8 and escapes the rest itself. */
void pc_escape_utf8(struct pc_buffer *buffer, const char *text);

bool pc_is_utf8(const char *text);
/* It is UTF-8, and has no control character but tabs and newlines. */
bool pc_is_harmless(const char *text);

/* An RFC 4180 field. What a spreadsheet would run as a formula gets a leading apostrophe. Controls
 * other than tab and line ends are escaped as for a terminal. */
void pc_escape_csv(struct pc_buffer *buffer, const char *text);

/* One line that cannot steer a terminal: C0 and C1 controls, bidirectional overrides and bytes that
 * are not UTF-8 become \xNN. */
void pc_escape_terminal(struct pc_buffer *buffer, const char *text);
void pc_escape_terminal_bytes(struct pc_buffer *buffer, const char *text, size_t length);
void pc_escape_terminal_lines(struct pc_buffer *buffer, const char *text); /* keeps newlines */

/* The columns that escaped text takes in a terminal, and how many of its bytes fit `columns`. */
size_t pc_display_width(const char *text, size_t length);
size_t pc_display_prefix(const char *text, size_t length, size_t columns);

#endif
