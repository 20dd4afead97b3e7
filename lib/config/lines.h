/* Prepares the lines of INI text for inih. Comments, indents and blank lines go, and a value that
 * runs over several lines is joined into one. Messages name the cause but no place. */
#ifndef LIB_CONFIG_LINES_H
#define LIB_CONFIG_LINES_H

#include "lib/base/buffer.h"
#include "lib/config/model.h"

/* Zero it, and set `next`, `end` and `error`. The text must have a NUL at `end`. */
struct pc_ini_lines {
    const char *next, *end;
    struct pcollect_error *error;

    /* The latest prepared line: "[header]", "key=value" or "key:value". The lines of a list stay
     * apart by one "\n" for each line of the file, so that every item can be traced to its own. */
    struct pc_buffer prepared;
    size_t value_start; /* in `prepared`; 0 for a header */
    unsigned key_flags; /* 0 for a header */
    unsigned number;    /* the line of the header, of the value's start, or of a fault */

    /* The line of the file that is being looked at. */
    struct pc_buffer clean;
    const char *line; /* within `clean`, without its indent; NULL at the end */
    bool indented;
    unsigned lines_read;
};

/* Prepares the next line and returns 1, or 0 at the end, or a failure. Which keys may run over
 * several lines depends on `section`, which is NULL before the first header. */
int pc_ini_lines_next(struct pc_ini_lines *lines, const struct pc_section *section);
void pc_ini_lines_free(struct pc_ini_lines *lines);

#endif
