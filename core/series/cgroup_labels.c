#include "core/series/cgroup_labels.h"

#include "lib/base/vector.h"

#include <errno.h>
#include <string.h>

enum { UNIT, CONTAINER, POD, LABEL_KINDS };
enum { CONTAINER_ID_LENGTH = 64, UUID_LENGTH = 36, STATIC_POD_UID_LENGTH = 32 };

struct span {
    const char *start;
    size_t length;
};

static bool ends_with(struct span text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text.length >= length && memcmp(text.start + text.length - length, suffix, length) == 0;
}

static struct span without_suffix(struct span text, const char *suffix)
{
    if (ends_with(text, suffix))
        text.length -= strlen(suffix);
    return text;
}

/* Cuts the longest run of `characters` off the end of the text, and returns it. */
static struct span take_tail(struct span *text, const char *characters)
{
    size_t whole = text->length;
    while (text->length > 0 && strchr(characters, text->start[text->length - 1]))
        text->length--;
    return (struct span){text->start + text->length, whole - text->length};
}

static void find_unit(struct span name, struct span *found)
{
    static const char *const types[] = {".service", ".scope", ".slice",
                                        ".socket",  ".mount", ".swap"};
    /* systemd puts "_" before a name that could clash with a controller's files. */
    if (name.start[0] == '_')
        name = (struct span){name.start + 1, name.length - 1};
    for (size_t i = 0; i < PC_COUNT(types); i++)
        if (name.length > strlen(types[i]) && ends_with(name, types[i]))
            *found = name;
}

/* ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. */
static void find_container(struct span name, struct span *found)
{
    name = without_suffix(name, ".scope");
    struct span id = take_tail(&name, "0123456789abcdef");
    bool separate = name.length == 0 || ends_with(name, "-") || ends_with(name, ":");
    /* conmon carries the id of the container that it watches from outside. */
    if (id.length == CONTAINER_ID_LENGTH && separate && !ends_with(name, "conmon-"))
        *found = id;
}

/* podUID, or PARENT-podUID.slice with "_" for each "-", which ":RUNTIME:ID" may follow. */
static void find_pod(struct span name, struct span *found)
{
    const char *pod = memmem(name.start, name.length, "-pod", strlen("-pod"));
    pod = pod ? pod + 1 : name.start;
    if (strncmp(pod, "pod", strlen("pod")) != 0)
        return;
    const char *uid = pod + strlen("pod");
    size_t length = strcspn(uid, "./");
    if ((length == UUID_LENGTH || length == STATIC_POD_UID_LENGTH) &&
        strspn(uid, "0123456789abcdef-_") == length)
        *found = (struct span){uid, length};
}

int pc_cgroup_labels(struct pc_arena *arena, const char *path, const struct pcollect_label **labels,
                     size_t *count)
{
    static const char *const names[LABEL_KINDS] = {"unit", "container_id", "pod_uid"};
    struct span found[LABEL_KINDS] = {0};
    while (*(path += strspn(path, "/"))) {
        struct span name = {path, strcspn(path, "/")};
        find_unit(name, &found[UNIT]);
        find_container(name, &found[CONTAINER]);
        find_pod(name, &found[POD]);
        path += name.length;
    }

    struct pcollect_label *list = PC_NEW(arena, struct pcollect_label, LABEL_KINDS);
    if (!list)
        return -ENOMEM;
    *labels = list;
    *count = 0;
    for (int kind = 0; kind < LABEL_KINDS; kind++) {
        if (!found[kind].start)
            continue;
        char *value = pc_arena_strndup(arena, found[kind].start, found[kind].length);
        if (!value)
            return -ENOMEM;
        for (char *at = value; kind == POD && (at = strchr(at, '_'));)
            *at = '-';
        list[(*count)++] = (struct pcollect_label){names[kind], value};
    }
    return 0;
}
