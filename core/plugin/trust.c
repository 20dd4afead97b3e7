#include "core/plugin/trust.h"

#include "lib/base/error.h"
#include "lib/base/vector.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_trusted_user(uid_t user)
{
    struct stat program;
    if (user == 0)
        return true;
    /* With file capabilities or setuid, the user has less privilege than the program. */
    if (getauxval(AT_SECURE))
        return false;
    return user == geteuid() || (stat("/proc/self/exe", &program) == 0 && user == program.st_uid);
}

/* The first four fields of a line of /etc/passwd or /etc/group. The files are read directly, as
 * the C library's calls may wait for a network or are not safe for threads. */
struct account {
    char *line, *fields[4];
    size_t capacity;
};

static bool next_account(FILE *file, struct account *account)
{
    while (file && getline(&account->line, &account->capacity, file) > 0) {
        char *rest = account->line;
        rest[strcspn(rest, "\n")] = '\0';
        for (size_t i = 0; i < PC_COUNT(account->fields); i++)
            account->fields[i] = strsep(&rest, ":");
        if (account->line[0] != '#' && account->fields[3])
            return true;
    }
    return false;
}

/* Closes the file, and tells whether all of it was read. */
static bool finish_accounts(FILE *file, struct account *account)
{
    bool whole = file && feof(file);
    free(account->line);
    if (file)
        fclose(file);
    return whole;
}

/* (id_t)-1, which nobody has, if the field is no number. */
static id_t id_in(const char *field)
{
    char *end;
    id_t id = (id_t)strtoul(field, &end, 10);
    return end == field || *end ? (id_t)-1 : id;
}

static bool has_no_added_members(gid_t id)
{
    struct account group = {0};
    bool empty = false;
    FILE *file = fopen("/etc/group", "re");
    while (next_account(file, &group))
        if (id_in(group.fields[2]) == id)
            empty = !group.fields[3][0];
    return finish_accounts(file, &group) && empty;
}

/* Many systems give each user a group of their own and a umask of 002. */
static bool is_trusted_group(gid_t id)
{
    struct account user = {0};
    size_t trusted = 0, others = 0;
    FILE *file = fopen("/etc/passwd", "re");
    while (next_account(file, &user))
        if (id_in(user.fields[3]) == id)
            ++*(is_trusted_user(id_in(user.fields[2])) ? &trusted : &others);
    return finish_accounts(file, &user) && trusted && !others && has_no_added_members(id);
}

/* With one, the group's bits are the most that any user or group in it may do. */
static bool has_acl(const char *path)
{
    return lgetxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

static int check_one(const char *path, struct pcollect_error *error)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return pc_fail_system(error, -errno, "%s", path);
    if (!is_trusted_user(status.st_uid))
        return pc_fail(error, -EACCES,
                       "not safe to load: %s belongs to user %u, who could replace it", path,
                       (unsigned)status.st_uid);
    /* In a sticky directory, only an entry's owner can replace it. */
    if (S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX))
        return 0;
    if ((status.st_mode & S_IWOTH) ||
        ((status.st_mode & S_IWGRP) && (!is_trusted_group(status.st_gid) || has_acl(path))))
        return pc_fail(error, -EACCES,
                       "not safe to load: other users can write to %s; run 'chmod go-w' on it",
                       path);
    return 0;
}

int pc_check_trust(const char *path, size_t trusted, struct pcollect_error *error)
{
    char part[PATH_MAX];
    int result = trusted ? 0 : check_one("/", error);
    for (size_t end = trusted; result == 0 && path[end];) {
        end += 1 + strcspn(path + end + 1, "/");
        snprintf(part, sizeof(part), "%.*s", (int)end, path);
        result = check_one(part, error);
    }
    return result;
}
