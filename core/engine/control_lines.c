#include "core/engine/control_lines.h"

#include "lib/base/ascii.h"

static const char verbs[PC_CONTROL_UNKNOWN][9] = {"enable", "disable", "snapshot",
                                                  "evlist", "stop",    "ping"};

static const char *trimmed(struct pc_control_lines *lines)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t length = pc_trimmed_length(lines->text, lines->length), mark = strlen(byte_order_mark);
    lines->text[length] = '\0';
    return pc_skip_space(lines->text + (strncmp(lines->text, byte_order_mark, mark) ? 0 : mark));
}

static bool end_line(struct pc_control_lines *lines, struct pc_control_command *command)
{
    const char *line = trimmed(lines);
    *command = (struct pc_control_command){.line = line, .malformed = lines->too_long};
    lines->length = 0;
    lines->too_long = false;
    for (; command->verb < PC_CONTROL_UNKNOWN; command->verb++) {
        size_t length = strlen(verbs[command->verb]);
        if (!pc_spells(line, length, verbs[command->verb]))
            continue;
        if (pc_is_space(line[length]))
            command->argument = pc_skip_space(line + length);
        else
            command->malformed |= line[length] != '\0';
        break;
    }
    return *line;
}

bool pc_control_lines_take(struct pc_control_lines *lines, char byte,
                           struct pc_control_command *command)
{
    if (byte == '\n' || byte == '\0')
        return end_line(lines, command);
    if (lines->length < PC_LONGEST_CONTROL_LINE)
        lines->text[lines->length++] = byte;
    else
        lines->too_long = true;
    return false;
}

bool pc_control_lines_flush(struct pc_control_lines *lines, struct pc_control_command *command)
{
    for (size_t i = 0; i < PC_CONTROL_UNKNOWN; i++)
        if (lines->length < strlen(verbs[i]) && memcmp(lines->text, verbs[i], lines->length) == 0)
            return false;
    return !lines->too_long && end_line(lines, command);
}
