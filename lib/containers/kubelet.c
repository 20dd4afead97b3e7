#include "lib/containers/kubelet.h"

#include "lib/base/file.h"
#include "lib/containers/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* As much of an id as runtimes show. The kubelet cuts a link's name at 255 bytes, id and all. */
enum { SHORT_ID_LENGTH = 12 };

static const char *const folder_names[PC_KUBELET_FOLDERS] = {"containers", "pods"};

struct found {
    const char *pod, *space, *container, *pod_uid;
};

static const char *put(char **end, const char *text)
{
    char *start = *end;
    *end = stpcpy(start, text) + 1;
    return start;
}

/* Without memory the name stays unknown, until its folder is next listed. */
static void learn(struct pc_kubelet *kubelet, const char *key, struct found found)
{
    struct pc_kubelet_name *name = pc_map_get_text(&kubelet->by_key, key);
    if (name) {
        name->generation = kubelet->generation;
        return;
    }
    name = malloc(sizeof(*name) + strlen(key) + strlen(found.pod) + strlen(found.space) +
                  strlen(found.container) + 4);
    if (name) {
        char *end = name->text;
        name->key = put(&end, key);
        name->pod = put(&end, found.pod);
        name->space = put(&end, found.space);
        name->container = put(&end, found.container);
        name->generation = kubelet->generation;
    }
    if (!name || PC_RESERVE(&kubelet->names, kubelet->names.count + 1) < 0 ||
        pc_map_put_text(&kubelet->by_key, name->key, name) < 0) {
        free(name);
        memset(kubelet->watches, 0, sizeof(kubelet->watches));
        return;
    }
    kubelet->names.items[kubelet->names.count++] = name;
    kubelet->added++;
    kubelet->revision++;
}

/* Cuts up A_B_C. No name in Kubernetes has a "_". */
static bool split_in_three(char *text, const char **first, const char **second, const char **third)
{
    *first = strsep(&text, "_");
    *second = strsep(&text, "_");
    *third = text;
    return text && **first && **second && *text && !strchr(text, '_');
}

static bool take_pod_folder(struct pc_kubelet *kubelet, char *name, struct found *found)
{
    *found = (struct found){.container = ""};
    if (!split_in_three(name, &found->space, &found->pod, &found->pod_uid) ||
        strlen(found->pod_uid) == SHORT_ID_LENGTH)
        return false;
    learn(kubelet, found->pod_uid, *found);
    return true;
}

/* Cuts the last name off a path. */
static char *take_last_name(char *path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        *slash++ = '\0';
    return slash;
}

static bool take_target(struct pc_kubelet *kubelet, char *target, struct found *found)
{
    const char *container = take_last_name(target) ? take_last_name(target) : NULL;
    char *pod = container ? take_last_name(target) : NULL;
    if (!pod || !*container || !take_pod_folder(kubelet, pod, found))
        return false;
    found->container = container;
    return true;
}

/* What follows "POD_NAMESPACE_CONTAINER-" in a link's name, or NULL. */
static const char *id_after(const char *name, struct found found)
{
    char start[PATH_MAX];
    snprintf(start, sizeof(start), "%s_%s_%s-", found.pod, found.space, found.container);
    return strncmp(name, start, strlen(start)) == 0 ? name + strlen(start) : NULL;
}

/* For a name that has the whole id. */
static const char *split_link_name(char *name, struct found *found)
{
    char *id = strrchr(name, '-');
    if (!id || strlen(id + 1) != PC_CONTAINER_ID_LENGTH + strlen(".log"))
        return NULL;
    *id++ = '\0';
    return split_in_three(name, &found->pod, &found->space, &found->container) ? id : NULL;
}

void pc_kubelet_take_link(struct pc_kubelet *kubelet, const char *name, const char *target)
{
    char own_name[NAME_MAX + 1], own_target[PATH_MAX], key[SHORT_ID_LENGTH + 1];
    struct found found;
    snprintf(own_name, sizeof(own_name), "%s", name);
    snprintf(own_target, sizeof(own_target), "%s", target ?: "");
    const char *id = take_target(kubelet, own_target, &found) ? id_after(name, found) : NULL;
    id = id ?: split_link_name(own_name, &found);
    if (!id || strspn(id, "0123456789abcdef") < SHORT_ID_LENGTH)
        return;
    snprintf(key, sizeof(key), "%.*s", SHORT_ID_LENGTH, id);
    kubelet->names_containers = true;
    learn(kubelet, key, found);
}

static void path_of(const struct pc_kubelet *kubelet, enum pc_kubelet_folder folder,
                    const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s/%s", kubelet->logs ?: PC_KUBELET_LOGS, folder_names[folder],
             name);
}

static void take_entry(struct pc_kubelet *kubelet, enum pc_kubelet_folder folder, const char *name)
{
    char path[PATH_MAX], target[PATH_MAX] = "";
    if (folder == PC_POD_LOGS) {
        snprintf(path, sizeof(path), "%s", name);
        take_pod_folder(kubelet, path, &(struct found){0});
        return;
    }
    path_of(kubelet, folder, name, path);
    pc_kubelet_take_link(kubelet, name,
                         readlink(path, target, sizeof(target) - 1) > 0 ? target : NULL);
}

struct listing {
    struct pc_kubelet *kubelet;
    enum pc_kubelet_folder folder;
};

static int take_listed(void *context, const struct dirent *entry)
{
    const struct listing *listing = context;
    take_entry(listing->kubelet, listing->folder, entry->d_name);
    return 0;
}

static int watch_and_list(struct pc_kubelet *kubelet, enum pc_kubelet_folder folder)
{
    char path[PATH_MAX];
    path_of(kubelet, folder, "", path);
    /* Closing an inotify descriptor takes milliseconds, which only a kubelet's node should pay. */
    if (faccessat(AT_FDCWD, path, F_OK, 0) < 0)
        return -errno;
    if (!kubelet->has_inotify)
        kubelet->has_inotify = (kubelet->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) >= 0;
    int watch = kubelet->has_inotify
                    ? inotify_add_watch(kubelet->inotify, path, IN_CREATE | IN_MOVED_TO)
                    : 0;
    kubelet->watches[folder] = watch > 0 ? watch : 0;
    int result = pc_list_directory(AT_FDCWD, path, take_listed, &(struct listing){kubelet, folder});
    if (result < 0)
        kubelet->watches[folder] = 0;
    return result;
}

static void take_event(struct pc_kubelet *kubelet, const struct inotify_event *event)
{
    for (enum pc_kubelet_folder folder = 0; folder < PC_KUBELET_FOLDERS; folder++) {
        bool is_its = event->wd == kubelet->watches[folder];
        if ((event->mask & IN_Q_OVERFLOW) || (is_its && (event->mask & IN_IGNORED)))
            kubelet->watches[folder] = 0;
        else if (is_its && event->len)
            take_entry(kubelet, folder, event->name);
    }
}

static void take_events(struct pc_kubelet *kubelet)
{
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t length; (length = read(kubelet->inotify, events, sizeof(events))) > 0;) {
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const void *)at;
            take_event(kubelet, event);
            at += sizeof(*event) + event->len;
        }
    }
}

/* Drops the names whose files were seen neither in this generation nor in the one before. */
static void forget_old_names(struct pc_kubelet *kubelet)
{
    size_t kept = 0;
    for (size_t i = 0; i < kubelet->names.count; i++) {
        struct pc_kubelet_name *name = kubelet->names.items[i];
        if (name->generation + 1 >= kubelet->generation) {
            kubelet->names.items[kept++] = name;
            continue;
        }
        pc_map_remove(&kubelet->by_key, name->key, strlen(name->key));
        free(name);
    }
    kubelet->names.count = kept;
}

uint64_t pc_kubelet_refresh(struct pc_kubelet *kubelet)
{
    if (!kubelet->in_use)
        return 0;
    if (kubelet->has_inotify)
        take_events(kubelet);
    bool starts_generation = kubelet->added >= PC_REMEMBERED_NAMES;
    kubelet->generation += starts_generation;
    for (enum pc_kubelet_folder folder = 0; folder < PC_KUBELET_FOLDERS; folder++) {
        int result =
            starts_generation || !kubelet->watches[folder] ? watch_and_list(kubelet, folder) : 0;
        if (folder == PC_CONTAINER_LOGS)
            kubelet->problem = result;
    }
    if (starts_generation) {
        kubelet->added = 0;
        forget_old_names(kubelet);
    }
    return kubelet->revision;
}

static const struct pc_kubelet_name *find(struct pc_kubelet *kubelet, const char *key,
                                          size_t length)
{
    const struct pc_kubelet_name *name = pc_map_get(&kubelet->by_key, key, length);
    if (name)
        return name;
    kubelet->in_use = true;
    pc_kubelet_refresh(kubelet);
    return pc_map_get(&kubelet->by_key, key, length);
}

const struct pc_kubelet_name *pc_kubelet_container(struct pc_kubelet *kubelet, const char *id)
{
    return find(kubelet, id, strnlen(id, SHORT_ID_LENGTH));
}

const struct pc_kubelet_name *pc_kubelet_pod(struct pc_kubelet *kubelet, const char *uid)
{
    return find(kubelet, uid, strlen(uid));
}

void pc_kubelet_free(struct pc_kubelet *kubelet)
{
    if (kubelet->has_inotify)
        close(kubelet->inotify);
    for (size_t i = 0; i < kubelet->names.count; i++)
        free(kubelet->names.items[i]);
    free(kubelet->names.items);
    pc_map_free(&kubelet->by_key);
    *kubelet = (struct pc_kubelet){.logs = kubelet->logs};
}
