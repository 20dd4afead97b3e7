/* The syntax that all event specs share: term lists and modifiers. */
#ifndef LIB_CONFIG_SPEC_H
#define LIB_CONFIG_SPEC_H

#include "lib/base/arena.h"

#include <pcollect/pcollect.h>
#include <pcollect/plugin.h>

enum pc_modifier {
    PC_MODIFIER_USER = 1 << 0,          /* u */
    PC_MODIFIER_KERNEL = 1 << 1,        /* k */
    PC_MODIFIER_HYPERVISOR = 1 << 2,    /* h */
    PC_MODIFIER_NOT_IDLE = 1 << 3,      /* I */
    PC_MODIFIER_GUEST = 1 << 4,         /* G */
    PC_MODIFIER_HOST = 1 << 5,          /* H */
    PC_MODIFIER_PINNED = 1 << 6,        /* D */
    PC_MODIFIER_EXCLUSIVE = 1 << 7,     /* e */
    PC_MODIFIER_SAMPLE_READ = 1 << 8,   /* S: the leader's samples carry the whole group */
    PC_MODIFIER_WEAK = 1 << 9,          /* W: braces that may be split if they do not fit */
    PC_MODIFIER_MOST_PRECISE = 1 << 10, /* P */
    PC_MODIFIER_LEVELS = PC_MODIFIER_USER | PC_MODIFIER_KERNEL | PC_MODIFIER_HYPERVISOR
};

struct pc_modifiers {
    unsigned flags;   /* enum pc_modifier */
    unsigned precise; /* the number of p */
};

enum pc_stack_method { PC_STACK_NONE, PC_STACK_FP, PC_STACK_DWARF };

/* A sample's size is 16 bits, and the kernel copies whole words. */
enum { PC_LARGEST_STACK = 65528 };

struct pc_parsed_spec {
    struct pcollect_spec spec; /* filter and functions are left NULL */
    struct pc_modifiers modifiers;
    const char *modifier_text;  /* the letters as written, or "" */
    const char *label;          /* of name=, or NULL */
    uint64_t period, frequency; /* of period= and freq=, or 0 */
    bool per_core;              /* of percore */
    bool has_call_graph;        /* call-graph= is there */
    enum pc_stack_method call_graph;
    uint64_t stack_size; /* of stack-size=, or 0 */
    /* The name with its ":LETTERS" still on, if those were taken for modifiers, else NULL. They
     * may be part of the name after all, as in "kprobe:up". */
    const char *whole_name;
};

enum { PC_LONGEST_SPEC = 4096 };

/* Parses one spec, without braces. The message names the cause but no place. */
int pc_spec_parse(struct pc_arena *arena, const char *text, struct pc_parsed_spec *parsed,
                  struct pcollect_error *error);

/* Fails on a letter that is no modifier, or is there too often. */
int pc_modifiers_parse(const char *letters, size_t length, struct pc_modifiers *modifiers,
                       struct pcollect_error *error);

/* The length of a name without its ":LETTERS", if those are valid modifiers. Other letters stay in
 * the name, as those of "kprobe:keep" must. */
size_t pc_modifiers_split(const char *name, size_t length, struct pc_modifiers *modifiers);

/* Adds the modifiers of the braces to an event's own. Pinning and exclusion go only to a leader. */
int pc_modifiers_merge(struct pc_modifiers *own, struct pc_modifiers outer, bool leader,
                       struct pcollect_error *error);
/* S, W and P are not attr bits: they are left to the stages that plan and open. */
void pc_modifiers_apply(struct pc_modifiers modifiers, struct perf_event_attr *attr);

/* The length of the spec that starts `text`, up to one of `stops` outside its term list. */
size_t pc_spec_length(const char *text, const char *stops);

#endif
