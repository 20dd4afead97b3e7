#include "lib/containers/path.h"

#include "lib/base/vector.h"

#include <string.h>

enum { UUID_LENGTH = 36, STATIC_POD_UID_LENGTH = 32 };

static bool ends_with(struct pc_path_part text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text.length >= length && memcmp(text.start + text.length - length, suffix, length) == 0;
}

static struct pc_path_part without_suffix(struct pc_path_part text, const char *suffix)
{
    if (ends_with(text, suffix))
        text.length -= strlen(suffix);
    return text;
}

/* Cuts the longest run of `characters` off the end of the text, and returns it. */
static struct pc_path_part take_tail(struct pc_path_part *text, const char *characters)
{
    size_t whole = text->length;
    while (text->length > 0 && strchr(characters, text->start[text->length - 1]))
        text->length--;
    return (struct pc_path_part){text->start + text->length, whole - text->length};
}

static void find_unit(struct pc_path_part name, struct pc_path_part *found)
{
    static const char *const types[] = {".service", ".scope", ".slice",
                                        ".socket",  ".mount", ".swap"};
    /* systemd puts "_" before a name that could clash with a controller's files. */
    if (name.start[0] == '_')
        name = (struct pc_path_part){name.start + 1, name.length - 1};
    for (size_t i = 0; i < PC_COUNT(types); i++)
        if (name.length > strlen(types[i]) && ends_with(name, types[i]))
            *found = name;
}

static bool starts_with(struct pc_path_part text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. */
static bool find_container(struct pc_path_part parent, struct pc_path_part whole,
                           struct pc_path_part *found)
{
    struct pc_path_part name = without_suffix(whole, ".scope");
    bool is_scope = name.length < whole.length;
    struct pc_path_part id = take_tail(&name, "0123456789abcdef");
    bool separate = name.length == 0 || ends_with(name, "-") || ends_with(name, ":");
    /* conmon carries the id of the container that it watches from outside. */
    if (id.length != PC_CONTAINER_ID_LENGTH || !separate || ends_with(name, "conmon-"))
        return false;
    /* Podman's pods have such ids too, and CRI-O leaves an empty cgroup for a pod's sandbox. */
    if ((name.length == 0 && ends_with(parent, "libpod_parent")) ||
        (starts_with(name, "crio-") && !is_scope && ends_with(parent, ".slice")))
        return false;
    *found = id;
    return true;
}

/* podUID, or PARENT-podUID.slice with "_" for each "-", which ":RUNTIME:ID" may follow. PARENT
 * starts with the kubelet's cgroupRoot, which may have "-pod" in it too. */
static bool find_pod(struct pc_path_part name, struct pc_path_part *found)
{
    const char *pod = name.start, *end = name.start + name.length;
    for (const char *next; (next = memmem(pod, (size_t)(end - pod), "-pod", strlen("-pod")));)
        pod = next + 1;
    if (strncmp(pod, "pod", strlen("pod")) != 0)
        return false;
    const char *uid = pod + strlen("pod");
    size_t length = strcspn(uid, "./");
    if ((length != UUID_LENGTH && length != STATIC_POD_UID_LENGTH) ||
        strspn(uid, "0123456789abcdef-_") != length)
        return false;
    *found = (struct pc_path_part){uid, length};
    return true;
}

/* libpod_parent/ID, or PARENT-libpod_pod_ID.slice. */
static bool is_podman_pod(struct pc_path_part parent, struct pc_path_part name)
{
    name = without_suffix(name, ".slice");
    return take_tail(&name, "0123456789abcdef").length == PC_CONTAINER_ID_LENGTH &&
           (name.length ? ends_with(name, "libpod_pod_") : ends_with(parent, "libpod_parent"));
}

struct pc_cgroup_owner pc_cgroup_owner_of(const char *path)
{
    struct pc_cgroup_owner owner = {0};
    struct pc_path_part parent = {"", 0};
    bool in_pod = false, in_podman_pod = false;
    while (*(path += strspn(path, "/"))) {
        struct pc_path_part name = {path, strcspn(path, "/")};
        find_unit(name, &owner.unit);
        in_pod |= find_pod(name, &owner.pod_uid);
        owner.is_container = find_container(parent, name, &owner.container_id);
        if (owner.is_container) {
            owner.container_in_pod = in_pod;
            owner.container_in_podman_pod = in_podman_pod;
            in_pod = false;
        }
        in_podman_pod = is_podman_pod(parent, name);
        parent = name;
        path += name.length;
    }
    return owner;
}
