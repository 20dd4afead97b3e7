/* Small things that every event source does. */
#ifndef PLUGINS_SHARED_SOURCE_H
#define PLUGINS_SHARED_SOURCE_H

#include "lib/base/arena.h"
#include "lib/base/buffer.h"

#include <errno.h>
#include <pcollect/plugin.h>

/* What follows `prefix` in `text`, or NULL if it starts otherwise. */
static inline const char *pc_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static inline bool pc_is_glob(const char *text)
{
    return strpbrk(text, "*?[") != NULL;
}

/* Whether `word` is one of `words`, which `separator` parts. */
bool pc_is_among(const char *word, size_t length, const char *words, char separator);

/* The same for a whole string, and words that spaces part. */
static inline bool pc_is_one_of(const char *word, const char *words)
{
    return pc_is_among(word, strlen(word), words, ' ');
}

/* "kprobe:FUNC", "mem:ADDRESS" and their kin only look like SYSTEM:EVENT or PMU:EVENT. */
bool pc_is_probe_spec(const char *name);

/* Emits the event, and gives PCOLLECT_CLAIMED or the sink's failure. */
int pc_claim(struct pcollect_event_sink *sink, struct pcollect_event *event);

/* A sink that only finds out whether a spec resolves, and in what unit. */
struct pc_trial {
    struct pcollect_event_sink sink;
    const char *unit;
};

struct pc_trial pc_trial(void);

/* Lists the spec if the sink wants it. */
int pc_offer(struct pcollect_list_sink *sink, struct pcollect_listing listing);

/* 0, or -EINVAL if the spec has terms that only the source could have applied. */
int pc_refuse_terms(const struct pcollect_host *host, const struct pcollect_spec *spec);

/* Fails with "cannot read PATH: " and the text of `code`. */
int pc_fail_to_read(const struct pcollect_host *host, int code, const char *path);

/* Appends a whole file under the sysfs root. A failure has no message yet. */
int pc_read_whole(const struct pcollect_host *host, const char *path, struct pc_buffer *text,
                  size_t limit);

struct pc_names {
    const char **items;
    size_t count;
};

/* The entries of a directory under the sysfs root, in natural order. A failure has no message. */
int pc_read_names(const struct pcollect_host *host, const char *path, struct pc_arena *arena,
                  struct pc_names *names);

/* Names for a message, parted by commas. Past what a message has room for, it ends in "...". */
struct pc_name_list {
    char text[600];
    size_t length;
};

void pc_name_list_add(struct pc_name_list *list, const char *name);

#endif
