/* Configs from strings, files and drop-in directories. */
#include "lib/base/ascii.h"
#include "lib/base/error.h"
#include "lib/base/file.h"
#include "lib/config/ini.h"

#include <fcntl.h>
#include <stdlib.h>

struct drop_ins {
    const char *directory;
    struct pc_arena arena;
    PC_VECTOR(const char *) paths;
};

int pcollect_config_parse(struct pcollect_config *config, const char *text,
                          struct pcollect_error *error)
{
    return pc_ini_parse(config, text, strlen(text), NULL, error);
}

/* -EISDIR, with no message, for a directory. */
static int load_file(struct pcollect_config *config, const char *path, struct pcollect_error *error)
{
    struct pc_buffer text = {0};
    int result = pc_read_file(AT_FDCWD, path, &text, PC_MAX_CONFIG_BYTES);
    /* The parser refuses a text that is too long before it looks at it. */
    if (result == 0 || (result == -EFBIG && text.length > PC_MAX_CONFIG_BYTES))
        result = pc_ini_parse(config, text.data, text.length, path, error);
    else if (result != -EISDIR)
        result = pc_fail_unreadable(error, result, path);
    pc_buffer_free(&text);
    return result;
}

static int note_drop_in(void *context, const struct dirent *entry)
{
    struct drop_ins *found = context;
    const char *extension = strrchr(entry->d_name, '.');
    /* Editors leave their lock files and backups under hidden names. */
    if (entry->d_name[0] == '.' || !extension || !pc_same_word(extension, ".ini"))
        return 0;
    const char *slash = found->directory[strlen(found->directory) - 1] == '/' ? "" : "/";
    const char *path =
        pc_arena_printf(&found->arena, "%s%s%s", found->directory, slash, entry->d_name);
    return path ? PC_PUSH(&found->paths, path) : -ENOMEM;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int load_directory(struct pcollect_config *config, const char *directory,
                          struct pcollect_error *error)
{
    struct drop_ins found = {.directory = directory};
    int result = pc_list_directory(AT_FDCWD, directory, note_drop_in, &found);
    if (result < 0)
        result = pc_fail_unreadable(error, result, directory);
    else if (!found.paths.count)
        result = pc_fail(error, -EINVAL, "%s: the directory has no .ini files", directory);
    else
        qsort(found.paths.items, found.paths.count, sizeof(*found.paths.items), compare_paths);
    for (size_t i = 0; i < found.paths.count && result == 0; i++) {
        result = load_file(config, found.paths.items[i], error);
        if (result == -EISDIR)
            result = pc_fail_unreadable(error, result, found.paths.items[i]);
    }
    free(found.paths.items);
    pc_arena_free(&found.arena);
    return result;
}

int pcollect_config_load(struct pcollect_config *config, const char *path,
                         struct pcollect_error *error)
{
    int result = load_file(config, path, error);
    return result == -EISDIR ? load_directory(config, path, error) : result;
}
