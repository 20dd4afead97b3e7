#include "plugins/shared/source.h"

#include "lib/base/file.h"
#include "lib/base/vector.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool pc_is_among(const char *word, size_t length, const char *words, char separator)
{
    for (const char *end;; words = end + 1) {
        end = strchrnul(words, separator);
        if ((size_t)(end - words) == length && memcmp(words, word, length) == 0)
            return true;
        if (!*end)
            return false;
    }
}

bool pc_is_probe_spec(const char *name)
{
    size_t length = strcspn(name, ":");
    return name[length] &&
           pc_is_among(name, length, "mem kprobe kretprobe uprobe uretprobe usdt", ' ');
}

int pc_claim(struct pcollect_event_sink *sink, struct pcollect_event *event)
{
    event->size = sizeof(*event);
    int result = sink->emit(sink, event);
    return result < 0 ? result : PCOLLECT_CLAIMED;
}

static int keep_unit(struct pcollect_event_sink *sink, const struct pcollect_event *event)
{
    ((struct pc_trial *)sink)->unit = event->unit;
    return 0;
}

struct pc_trial pc_trial(void)
{
    return (struct pc_trial){.sink.emit = keep_unit};
}

int pc_offer(struct pcollect_list_sink *sink, struct pcollect_listing listing)
{
    listing.size = sizeof(listing);
    return sink->wants(sink, listing.spec) ? sink->emit(sink, &listing) : 0;
}

int pc_refuse_terms(const struct pcollect_host *host, const struct pcollect_spec *spec)
{
    if (!spec->term_count)
        return 0;
    return host->fail(host, -EINVAL, "unknown term '%s': this event takes name, period and freq",
                      spec->terms[0].name);
}

int pc_fail_to_read(const struct pcollect_host *host, int code, const char *path)
{
    return host->fail(host, code == -EINVAL ? -EIO : code, "cannot read %s: %s", path,
                      strerror(-code));
}

int pc_read_whole(const struct pcollect_host *host, const char *path, struct pc_buffer *text,
                  size_t limit)
{
    int fd = host->open_file(host, path);
    if (fd < 0)
        return fd;
    int result = pc_read_all(fd, text, limit);
    close(fd);
    return result;
}

struct name_collector {
    struct pc_arena *arena;
    PC_VECTOR(const char *) names;
};

static int collect_name(void *context, const char *name)
{
    struct name_collector *collector = context;
    const char *copy = pc_arena_strdup(collector->arena, name);
    return copy ? PC_PUSH(&collector->names, copy) : -ENOMEM;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

int pc_read_names(const struct pcollect_host *host, const char *path, struct pc_arena *arena,
                  struct pc_names *names)
{
    struct name_collector collector = {.arena = arena};
    int result = host->list_directory(host, path, collect_name, &collector);
    size_t count = collector.names.count;
    *names = (struct pc_names){0};
    if (result == 0 && count) {
        qsort(collector.names.items, count, sizeof(char *), compare_names);
        names->items = pc_arena_copy(arena, collector.names.items, count * sizeof(char *));
        names->count = names->items ? count : 0;
        result = names->items ? 0 : -ENOMEM;
    }
    free(collector.names.items);
    return result;
}

void pc_name_list_add(struct pc_name_list *list, const char *name)
{
    size_t room = sizeof(list->text) - list->length;
    if (!room)
        return;
    bool fits = strlen(name) + sizeof(", , ...") <= room;
    int length = snprintf(list->text + list->length, room, "%s%s", list->length ? ", " : "",
                          fits ? name : "...");
    list->length += fits ? (size_t)length : room;
}
