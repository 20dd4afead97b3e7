/* The input is what harnesses write to the control channel. A 0xff stands for a lull. */
#include "core/engine/control_lines.h"
#include "lib/base/ascii.h"
#include "tests/fuzz/harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pc_control_lines lines = {0};
    struct pc_control_command command;
    for (size_t i = 0; i < size; i++) {
        if (!(data[i] == 0xff ? pc_control_lines_flush(&lines, &command)
                              : pc_control_lines_take(&lines, (char)data[i], &command)))
            continue;
        size_t length = strlen(command.line);
        REQUIRE(length > 0 && length <= PC_LONGEST_CONTROL_LINE && !strchr(command.line, '\n'));
        REQUIRE(!pc_is_space(command.line[0]) && !pc_is_space(command.line[length - 1]));
        REQUIRE(!command.argument || (command.verb != PC_CONTROL_UNKNOWN && command.argument[0]));
    }
    return 0;
}
