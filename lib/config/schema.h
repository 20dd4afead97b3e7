/* The kinds of section, and the keys that each takes. Messages name the cause but no place. */
#ifndef LIB_CONFIG_SCHEMA_H
#define LIB_CONFIG_SCHEMA_H

#include "lib/base/suggest.h"

#include <pcollect/pcollect.h>

/* In the order in which they are printed. */
enum pc_section_kind {
    PC_SECTION_COLLECT,
    PC_SECTION_LABELS,
    PC_SECTION_GROUP,
    PC_SECTION_EVENT,
    PC_SECTION_SPAN,
    PC_SECTION_METRIC,
    PC_SECTION_OUTPUT,
    PC_SECTION_PLUGIN,
    PC_SECTION_KINDS
};

enum pc_key_flag {
    PC_KEY_WRAPS = 1 << 0,      /* its value can go on over several lines */
    PC_KEY_LIST = 1 << 1,       /* those lines stay apart, so that each item's line is known */
    PC_KEY_REPEATS = 1 << 2,    /* giving it again adds to it */
    PC_KEY_SPECS = 1 << 3,      /* it holds event specs */
    PC_KEY_PATHS = 1 << 4,      /* it holds paths, relative to the config file */
    PC_KEY_EXPRESSION = 1 << 5, /* a "#" in it may start a constant */
    PC_KEY_KNOWN = 1 << 6
};

const char *pc_section_kind_name(enum pc_section_kind kind);

/* Splits a header such as "group io". The name points into it, or is a default. */
int pc_parse_header(const char *header, enum pc_section_kind *kind, const char **name,
                    struct pcollect_error *error);

/* enum pc_key_flag; 0 for a key that the core does not define. */
unsigned pc_key_flags(enum pc_section_kind kind, const char *key, size_t length);

/* Passes any well-formed key where plugins declare the keys. */
int pc_key_check(enum pc_section_kind kind, const char *key, struct pcollect_error *error);

/* Fails for the key in `suggestion`, which has been offered any keys that plugins declare.
 * `section` is the header, and `declared` those keys, each after a space. */
int pc_key_unknown(enum pc_section_kind kind, const char *section, const char *declared,
                   struct pc_suggestion *suggestion, struct pcollect_error *error);

#endif
