#include "core/plugin/trust.h"

#include "lib/base/error.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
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

static bool has_no_added_members(gid_t id)
{
    struct group storage, *group;
    char line[4096];
    bool empty = false;
    FILE *file = fopen("/etc/group", "re");
    while (file && fgetgrent_r(file, &storage, line, sizeof(line), &group) == 0)
        if (group->gr_gid == id)
            empty = !group->gr_mem[0];
    if (file)
        fclose(file);
    return empty;
}

/* Many systems give each user a group of their own and a umask of 002. */
static bool is_trusted_group(gid_t id)
{
    struct passwd storage, *user;
    char line[4096];
    size_t trusted = 0, others = 0;
    FILE *file = fopen("/etc/passwd", "re");
    while (file && fgetpwent_r(file, &storage, line, sizeof(line), &user) == 0)
        if (user->pw_gid == id)
            ++*(is_trusted_user(user->pw_uid) ? &trusted : &others);
    if (file)
        fclose(file);
    return trusted && !others && has_no_added_members(id);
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
