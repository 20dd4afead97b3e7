#include "lib/analysis/dwarf/debuginfod.h"

#include "lib/analysis/elf/debug_file.h"
#include "lib/base/file.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "libdebuginfod.so.1"

enum { LONGEST_BUILD_ID = 64 };

static bool start(struct pc_debuginfod *servers)
{
    servers->library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    struct debuginfod_client *(*begin)(void) =
        servers->library ? dlsym(servers->library, "debuginfod_begin") : NULL;
    servers->client = begin ? begin() : NULL;
    if (!servers->client)
        snprintf(servers->problem, sizeof(servers->problem), "%s",
                 begin ? "its client did not start" : LIBRARY " is not installed");
    return servers->client;
}

int pc_debuginfod_open(struct pc_debuginfod *servers, enum pc_debuginfod_kind kind,
                       const uint8_t *id, size_t id_size, struct pc_elf *file)
{
    if (!servers || !id_size || id_size > LONGEST_BUILD_ID || servers->problem[0] ||
        !(servers->client || start(servers)))
        return 0;
    int (*find)(struct debuginfod_client *, const unsigned char *, int, char **) =
        dlsym(servers->library, kind == PC_FETCH_EXECUTABLE ? "debuginfod_find_executable"
                                                            : "debuginfod_find_debuginfo");
    char *path = NULL;
    int fd = find ? find(servers->client, id, (int)id_size, &path) : -ENOSYS;
    /* A server that is down would otherwise be waited for once for each file. */
    if (fd < 0 && fd != -ENOENT)
        snprintf(servers->problem, sizeof(servers->problem), "%s", strerror(-fd));
    if (fd < 0)
        return 0;
    pc_close(&fd);
    pc_elf_open(file, "%s", path);
    free(path);
    struct pc_build_id wanted = pc_build_id(id, id_size);
    return pc_elf_keep_with_id(file, &wanted);
}

void pc_debuginfod_free(struct pc_debuginfod *servers)
{
    void (*end)(struct debuginfod_client *) =
        servers->client ? dlsym(servers->library, "debuginfod_end") : NULL;
    if (end)
        end(servers->client);
    if (servers->library)
        dlclose(servers->library);
}
