#include "cli/config_watch.h"

#include "lib/base/ascii.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define LOOK_EVERY_NS PC_SECOND

struct survey {
    const char *directory;
    uint64_t state;
};

static uint64_t state_of_file(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    const uint64_t facts[] = {pc_hash(path, strlen(path)), status.st_ino, (uint64_t)status.st_size,
                              (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    return pc_hash(facts, sizeof(facts));
}

static int add_drop_in(void *context, const struct dirent *entry)
{
    struct survey *survey = context;
    const char *extension = strrchr(entry->d_name, '.');
    char path[PATH_MAX + NAME_MAX + 2];
    if (entry->d_name[0] == '.' || !extension || !pc_same_word(extension, ".ini"))
        return 0;
    snprintf(path, sizeof(path), "%s/%s", survey->directory, entry->d_name);
    survey->state += state_of_file(path);
    return 0;
}

static uint64_t state_of(const struct pc_arguments *arguments)
{
    struct survey survey = {0};
    for (size_t i = 0; i < arguments->given.count; i++) {
        const struct pc_given_flag *given = &arguments->given.items[i];
        survey.directory = given->value;
        if (strcmp(given->flag->name, "config") == 0 &&
            pc_list_directory(AT_FDCWD, given->value, add_drop_in, &survey) == -ENOTDIR)
            survey.state += state_of_file(given->value);
    }
    return survey.state;
}

void pc_config_watch_start(struct pc_config_watch *watch, const struct pc_arguments *arguments)
{
    if (!pc_argument(arguments, "watch-config"))
        return;
    uint64_t state = state_of(arguments);
    *watch = (struct pc_config_watch){arguments, state, state,
                                      pc_clock_ns(CLOCK_MONOTONIC) + LOOK_EVERY_NS};
}

bool pc_config_watch_look(struct pc_config_watch *watch)
{
    if (!watch->arguments || pc_clock_ns(CLOCK_MONOTONIC) < watch->due_ns)
        return false;
    uint64_t before = watch->seen;
    watch->seen = state_of(watch->arguments);
    watch->due_ns = pc_clock_ns(CLOCK_MONOTONIC) + LOOK_EVERY_NS;
    return watch->seen != watch->loaded && watch->seen == before;
}
