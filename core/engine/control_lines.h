/* The text of perf's control protocol: from the bytes that harnesses write to commands. */
#ifndef CORE_ENGINE_CONTROL_LINES_H
#define CORE_ENGINE_CONTROL_LINES_H

#include <stdbool.h>
#include <stddef.h>

enum { PC_LONGEST_CONTROL_LINE = 4096 };

enum pc_control_verb {
    PC_CONTROL_ENABLE,
    PC_CONTROL_DISABLE,
    PC_CONTROL_SNAPSHOT,
    PC_CONTROL_EVLIST,
    PC_CONTROL_STOP,
    PC_CONTROL_PING,
    PC_CONTROL_UNKNOWN
};

/* Its texts last until the lines are next used. */
struct pc_control_command {
    enum pc_control_verb verb;
    const char *line;     /* without the white space around it */
    const char *argument; /* what follows the verb and a space, or NULL */
    bool malformed;       /* more letters follow the verb, or the line was too long to keep */
};

/* A zeroed one is empty. */
struct pc_control_lines {
    char text[PC_LONGEST_CONTROL_LINE + 1];
    size_t length;
    bool too_long;
};

/* Returns whether this byte has ended a command. */
bool pc_control_lines_take(struct pc_control_lines *lines, char byte,
                           struct pc_control_command *command);

/* Call it when nothing more waits to be read. Like perf, it then takes a command that has no
 * newline. But the first letters of a verb wait for the rest. */
bool pc_control_lines_flush(struct pc_control_lines *lines, struct pc_control_command *command);

#endif
