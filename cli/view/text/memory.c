#include "cli/view/text/memory.h"

#include <stdio.h>

void pc_out_of_memory(void)
{
    fputs("pcollect: out of memory\n", stderr);
    exit(1);
}
