#include "lib/base/modules.h"

#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum { LARGEST_MODULE_LIST = 16 << 20 };

int pc_visit_modules(int (*visit)(void *context, const char *name, uint64_t start, uint64_t size),
                     void *context)
{
    struct pc_buffer list = {0};
    int result = pc_read_file(AT_FDCWD, "/proc/modules", &list, LARGEST_MODULE_LIST);
    char *rest = result < 0 ? NULL : list.data;
    result = result == -ENOMEM ? result : 0;
    /* Each line is "NAME SIZE USERS DEPENDENCIES STATE 0xADDRESS". */
    for (char *line; result == 0 && (line = strsep(&rest, "\n"));) {
        char name[128];
        const char *size = strchr(line, ' '), *address = strstr(line, " 0x");
        if (!size || !address)
            continue;
        snprintf(name, sizeof name, "[%.*s]", (int)(size - line), line);
        result = visit(context, name, strtoull(address, NULL, 16), strtoull(size, NULL, 10));
    }
    pc_buffer_free(&list);
    return result;
}
