#include "core/plugin/left_out.h"

#include <string.h>
#include <strings.h>

/* Each name is followed by its reason. cmake/Dependencies.cmake writes them. */
static const char parts[] = {
#include "left_out.inc"
};

const char *pc_why_left_out(const char *name)
{
    for (const char *part = parts; *part;) {
        const char *reason = part + strlen(part) + 1;
        if (strcasecmp(part, name) == 0)
            return reason;
        part = reason + strlen(reason) + 1;
    }
    return NULL;
}
