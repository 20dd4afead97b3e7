/* A config as it was written: sections of keys and values, each with its origin. Files, strings and
 * flags all fill it. It knows which keys exist, but not what their values mean. */
#ifndef LIB_CONFIG_MODEL_H
#define LIB_CONFIG_MODEL_H

#include "lib/base/arena.h"
#include "lib/base/map.h"
#include "lib/base/vector.h"
#include "lib/config/schema.h"
#include "lib/config/spec.h"

#include <pcollect/pcollect.h>

enum {
    PC_MAX_CONFIG_BYTES = 16 << 20,
    PC_MAX_VALUES = 200000,
    PC_MAX_SECTION_KEYS = 256,
    PC_LONGEST_KEY = 128
};

struct pc_value {
    const char *key;     /* in lower case, unless it names a label */
    const char *text;    /* with variables replaced */
    const char *written; /* the text before that; NULL if it had no "${" */
    const char *origin;  /* "FILE:LINE", or a flag */
    const char *file;    /* the same pointer for all values of one file; NULL for a call */
    unsigned line;       /* in the file */
    const char *base;    /* the directory that relative paths start from, or NULL */
    struct pc_value *next_key;
    struct pc_value *more, *last; /* the later values of a key that repeats */
};

struct pc_section {
    enum pc_section_kind kind;
    const char *name; /* "" for [collect] and [labels] */
    const char *origin;
    size_t index; /* among the sections of its kind */
    struct pc_value *values;
    size_t key_count;
    const char *last_file; /* where its header was last seen */
    unsigned last_line;
    bool generated; /* an [event] made to hold a filter or other keys for a spec */
};

struct pc_sections {
    PC_VECTOR(struct pc_section *) all;
    struct pc_map by_name;
};

struct pcollect_config {
    struct pc_arena arena;
    struct pc_sections sections[PC_SECTION_KINDS];
    size_t value_count, bytes;
    const char *(*lookup)(void *context, const char *name);
    void *lookup_context;
    /* For naming generated events: see events.c. */
    PC_VECTOR(const char *) unscanned_lists;
    struct pc_map listed_names, generated_names, name_suffixes;
};

/* The messages of these name the cause but no place. */

/* Finds or adds a section. */
int pc_config_section(struct pcollect_config *config, enum pc_section_kind kind, const char *name,
                      const char *origin, struct pc_section **section,
                      struct pcollect_error *error);
/* Copies the key, `text` and `written`. The other strings must last as long as the config. */
int pc_config_add(struct pcollect_config *config, struct pc_section *section,
                  const struct pc_value *value, struct pcollect_error *error);
/* Counts text against the limit on the config's size. */
int pc_config_charge(struct pcollect_config *config, size_t bytes, struct pcollect_error *error);

/* These give NULL if there is none. `section` may be NULL. */
struct pc_section *pc_config_find(const struct pcollect_config *config, enum pc_section_kind kind,
                                  const char *name);
const struct pc_value *pc_section_value(const struct pc_section *section, const char *key);

/* The [event] or [span] that an item of `events` names, perhaps with ":MODIFIERS" after it, or
 * NULL. */
struct pc_section *pc_config_find_event(const struct pcollect_config *config, const char *item,
                                        size_t length, struct pc_modifiers *modifiers);

#endif
