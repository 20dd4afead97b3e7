#include "core/target/cgroup_changes.h"

#include "lib/base/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

enum { READS_AT_ONCE = 64 };

void pc_cgroup_changes_free(struct pc_cgroup_changes *changes)
{
    pc_close(&changes->inotify);
    for (size_t i = 0; i < changes->entries.count; i++)
        free(changes->entries.items[i]);
    free(changes->entries.items);
    pc_map_free(&changes->by_watch);
    pc_map_free(&changes->by_path);
}

static struct pc_cgroup_entry *add_entry(struct pc_cgroup_changes *changes, const char *path)
{
    struct pc_cgroup_entry *entry = malloc(sizeof(*entry) + strlen(path) + 1);
    if (!entry || PC_PUSH(&changes->entries, entry) < 0) {
        free(entry);
        return NULL;
    }
    *entry = (struct pc_cgroup_entry){.place = changes->entries.count - 1};
    memcpy(entry->path, path, strlen(path) + 1);
    return entry;
}

static void drop_entry(struct pc_cgroup_changes *changes, struct pc_cgroup_entry *entry)
{
    struct pc_cgroup_entry *last = changes->entries.items[--changes->entries.count];
    changes->entries.items[entry->place] = last;
    last->place = entry->place;
    if (entry->watch)
        pc_map_remove(&changes->by_watch, &entry->watch, sizeof(entry->watch));
    else
        pc_map_remove(&changes->by_path, entry->path, strlen(entry->path));
    free(entry);
}

int pc_cgroup_changes_watch(struct pc_cgroup_changes *changes, const char *directory, bool *is_new)
{
    int watch = inotify_add_watch(changes->inotify, directory,
                                  IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
    *is_new = watch >= 0 && !pc_map_get(&changes->by_watch, &watch, sizeof(watch));
    if (!*is_new)
        return watch < 0 ? -errno : watch;
    struct pc_cgroup_entry *entry =
        add_entry(changes, directory + strlen(changes->hierarchy->root));
    if (!entry)
        return -ENOMEM;
    entry->watch = watch;
    return pc_map_put(&changes->by_watch, &entry->watch, sizeof(watch), entry) ?: watch;
}

int pc_cgroup_changes_found(struct pc_cgroup_changes *changes, const char *path)
{
    struct pc_cgroup_entry *entry = pc_map_get_text(&changes->by_path, path);
    if (!entry && (!(entry = add_entry(changes, path)) ||
                   pc_map_put_text(&changes->by_path, entry->path, entry) < 0))
        return -ENOMEM;
    entry->found++;
    return 0;
}

struct search {
    const char *path;
    size_t root_length;
};

static int is_sought(void *context, const char *directory)
{
    const struct search *search = context;
    return strcmp(directory + search->root_length, search->path) == 0;
}

static int is_sought_match(void *search, char *directory, const char *path, ino_t inode)
{
    (void)path, (void)inode;
    return is_sought(search, directory);
}

static bool matches_or_may_hold_matches(const struct pc_cgroup_changes *changes, const char *path)
{
    struct pc_cgroup_walk walk = changes->globs;
    walk.context = &(struct search){path, strlen(changes->hierarchy->root)};
    walk.match = is_sought_match;
    walk.enter = is_sought;
    return pc_hierarchy_follow(changes->hierarchy, &walk, path) != 0;
}

static void take_notice(struct pc_cgroup_changes *changes, const struct inotify_event *notice)
{
    struct pc_cgroup_entry *parent = pc_map_get(&changes->by_watch, &notice->wd, sizeof(int));
    char path[PATH_MAX + NAME_MAX + 2];
    changes->missed |= (notice->mask & IN_Q_OVERFLOW) != 0;
    if (parent && (notice->mask & IN_IGNORED)) {
        drop_entry(changes, parent);
        return;
    }
    if (!parent || !(notice->mask & IN_DELETE) || !(notice->mask & IN_ISDIR))
        return;
    snprintf(path, sizeof(path), "%s/%s", parent->path[1] ? parent->path : "", notice->name);
    struct pc_cgroup_entry *entry = pc_map_get_text(&changes->by_path, path);
    if (!entry)
        changes->missed |= matches_or_may_hold_matches(changes, path);
    else if (--entry->found == 0)
        drop_entry(changes, entry);
}

bool pc_cgroup_changes_take(struct pc_cgroup_changes *changes)
{
    _Alignas(struct inotify_event) char notices[8192];
    int reads = 0;
    for (ssize_t length;
         reads < READS_AT_ONCE && (length = read(changes->inotify, notices, sizeof(notices))) > 0;
         reads++) {
        for (const char *at = notices; at < notices + length;) {
            const struct inotify_event *notice = (const void *)at;
            take_notice(changes, notice);
            at += sizeof(*notice) + notice->len;
        }
    }
    return reads > 0;
}
