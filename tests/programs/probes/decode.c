/* decode MACHINE: reads lines of "ADDRESS BYTES" in hexadecimal, and prints the length, flow and
 * target of each instruction, or "?". MACHINE is the number that an ELF header has. */
#include "plugins/probe/instructions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static const char *const flows[] = {"on",   "on",   "stop",   "return",
                                        "call", "jump", "branch", "anywhere"};
    char line[256];
    while (argc == 2 && fgets(line, sizeof(line), stdin)) {
        uint8_t bytes[32] = {0};
        char *at, *end;
        struct pc_instruction instruction = {.address = strtoull(line, &at, 16)};
        for (size_t size = 0; size < sizeof(bytes); at = end) {
            bytes[size++] = (uint8_t)strtoul(at, &end, 16);
            if (end == at)
                break;
        }
        if (pc_decode((unsigned)strtoul(argv[1], NULL, 10), bytes, sizeof(bytes), &instruction))
            printf("%u %s %" PRIx64 "\n", instruction.length, flows[instruction.flow],
                   instruction.target);
        else
            puts("?");
    }
    return argc != 2;
}
