/* Lists of events, such as "a, cpu/b,c/, {d,e}:u". A newline separates like a comma. */
#ifndef LIB_CONFIG_SPEC_LIST_H
#define LIB_CONFIG_SPEC_LIST_H

#include "lib/base/vector.h"
#include "lib/config/spec.h"

enum { PC_MAX_EVENTS = 100000 };

struct pc_listed_event {
    const char *text; /* within the list */
    size_t length;
    int brace;                     /* 0, or the number of the braces around it, from 1 */
    struct pc_modifiers modifiers; /* of the braces */
};

/* A zeroed list is empty; free(list.events.items) ends it. */
struct pc_event_list {
    PC_VECTOR(struct pc_listed_event) events;
    int braces;          /* numbering goes on from one split to the next */
    bool trailing_comma; /* the text ended with one */
    const char *cursor;  /* after a failure, where the fault is */
};

/* Replaces the list's events with those of `text`. The message names the cause but no place. */
int pc_event_list_split(struct pc_event_list *list, const char *text, struct pcollect_error *error);

#endif
