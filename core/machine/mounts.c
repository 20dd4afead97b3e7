#include "core/machine/mounts.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_option(char *options, const char *wanted)
{
    for (char *option; (option = strsep(&options, ","));)
        if (strcmp(option, wanted) == 0)
            return true;
    return false;
}

/* The kernel writes white space and backslashes as three octal digits, such as \040. */
static void copy_unescaped(const char *text, char path[PATH_MAX])
{
    size_t length = 0;
    for (; *text && length < PATH_MAX - 1; length++) {
        bool escaped = text[0] == '\\' && strspn(text + 1, "01234567") >= 3;
        path[length] =
            (char)(escaped ? (text[1] & 3) << 6 | (text[2] & 7) << 3 | (text[3] & 7) : *text);
        text += escaped ? 4 : 1;
    }
    path[length] = '\0';
}

/* Not with getmntent: musl's ends at a long line, such as that of a container's overlay. */
int pc_visit_mounts(const char *type, const char *option,
                    bool (*visit)(void *context, const char *directory), void *context)
{
    char directory[PATH_MAX];
    FILE *table = fopen("/proc/self/mounts", "re");
    if (!table)
        return errno == ENOENT ? -ENODEV : -errno;
    int result = -ENODEV;
    char *line = NULL;
    size_t capacity = 0;
    while (result < 0 && getline(&line, &capacity, table) > 0) {
        char *rest = line;
        strsep(&rest, " "); /* the device */
        char *path = strsep(&rest, " "), *its_type = strsep(&rest, " ");
        char *options = strsep(&rest, " ");
        if (options && strcmp(its_type, type) == 0 && (!option || has_option(options, option))) {
            copy_unescaped(path, directory);
            result = visit(context, directory) ? 0 : -ENODEV;
        }
    }
    if (result < 0 && !feof(table))
        result = -errno;
    free(line);
    fclose(table);
    return result;
}

static bool take_first(void *found, const char *directory)
{
    snprintf(found, PATH_MAX, "%s", directory);
    return true;
}

int pc_find_mount(const char *type, const char *option, char directory[PATH_MAX])
{
    return pc_visit_mounts(type, option, take_first, directory);
}
