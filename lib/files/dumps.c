#include "lib/files/dumps.h"

#include "lib/base/clock.h"
#include "lib/base/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *name_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Resolves only the directory, so that a symlink with the file's name is never followed. */
static int open_directory(struct pc_path *directory, const char *path, struct pcollect_error *error)
{
    char beside[PATH_MAX + 8];
    snprintf(beside, sizeof(beside), "%.*s.", (int)(name_in(path) - path), path);
    int result = pc_path_resolve(directory, beside, error);
    return result == -EISDIR ? 0 : result;
}

static bool spell(struct pc_dump_names *names, const char *path, uint64_t wall_ns)
{
    const char *name = name_in(path);
    time_t second = (time_t)(wall_ns / PC_SECOND);
    unsigned millisecond = (unsigned)(wall_ns % PC_SECOND / PC_MILLISECOND);
    struct tm parts = {0};
    char date[32] = "";
    gmtime_r(&second, &parts);
    strftime(date, sizeof(date), "%Y%m%dT%H%M%S", &parts);
    return snprintf(names->final, PATH_MAX, "%s.%s.%03uZ", path, date, millisecond) < PATH_MAX &&
           snprintf(names->hidden, PATH_MAX, "%.*s.%s.%s.%03uZ.part", (int)(name - path), path,
                    name, date, millisecond) < PATH_MAX;
}

/* 1 if it is, 0 if not, or a negative errno. */
static int is_taken(const struct pc_path *directory, const char *path)
{
    struct stat status;
    if (fstatat(directory->directory, name_in(path), &status, AT_SYMLINK_NOFOLLOW) == 0)
        return 1;
    return errno == ENOENT ? 0 : -errno;
}

int pc_dump_name(struct pc_dump_names *names, const char *path, uint64_t wall_ns,
                 struct pcollect_error *error)
{
    struct pc_path directory;
    int result =
        open_directory(&directory, path, error) ?: pc_path_check_directory(&directory, error);
    for (int taken = 1; result == 0 && taken; wall_ns += PC_MILLISECOND) {
        taken = !spell(names, path, wall_ns)
                    ? -ENAMETOOLONG
                    : is_taken(&directory, names->final) ?: is_taken(&directory, names->hidden);
        result = taken < 0 ? pc_path_refuse(error, taken) : 0;
    }
    pc_path_close(&directory);
    return result;
}

/* The run has claimed PATH, so no other run makes this name between the look and the move. */
int pc_dump_publish(const struct pc_dump_names *names, struct pcollect_error *error)
{
    struct pc_path directory;
    int result = open_directory(&directory, names->final, error);
    if (result == 0 && (result = is_taken(&directory, names->final)) != 0)
        result = pc_path_refuse(error, result < 0 ? result : -EEXIST);
    if (result == 0 && renameat(directory.directory, name_in(names->hidden), directory.directory,
                                name_in(names->final)) < 0)
        result = pc_path_refuse(error, -errno);
    pc_path_close(&directory);
    return result;
}

static bool remove_file(const char *path)
{
    struct pc_path directory;
    bool removed = open_directory(&directory, path, NULL) == 0 &&
                   unlinkat(directory.directory, name_in(path), 0) == 0;
    pc_path_close(&directory);
    return removed;
}

void pc_dump_discard(const struct pc_dump_names *names)
{
    remove_file(names->hidden);
}

int pc_dump_files_add(struct pc_dump_files *files, const char *path, uint64_t keep)
{
    int removed = 0;
    if (PC_RESERVE(&files->paths, files->paths.count + 1) < 0 ||
        !(files->paths.items[files->paths.count] = strdup(path)))
        return -ENOMEM;
    files->paths.count++;
    for (char **paths = files->paths.items; files->paths.count > keep;) {
        removed += remove_file(paths[0]);
        free(paths[0]);
        memmove(paths, paths + 1, --files->paths.count * sizeof(*paths));
    }
    return removed;
}

void pc_dump_files_free(struct pc_dump_files *files)
{
    for (size_t i = 0; i < files->paths.count; i++)
        free(files->paths.items[i]);
    free(files->paths.items);
}
