/*
 * A breakdown, compiled: which events to listen to, and what each hit does. It holds no names that
 * are still to be looked up, so whatever adds up the hits needs nothing else. Every way of adding
 * up must give the results that the comments here define.
 */
#ifndef LIB_BREAKDOWN_DESCRIPTION_H
#define LIB_BREAKDOWN_DESCRIPTION_H

#include "lib/config/settings.h"
#include "lib/recording/tracefmt.h"

#include <pcollect/plugin.h>

enum { PC_MOST_CONDITIONS = 2 };

enum pc_operand_source {
    PC_OPERAND_NONE,
    PC_OPERAND_FIELD,    /* of the hit's raw data */
    PC_OPERAND_CONSTANT, /* a number, or a text */
    PC_OPERAND_THREAD,   /* the id of the running thread; in a match, each idle task is its own */
    PC_OPERAND_PROCESS,  /* the id of its process */
    PC_OPERAND_COMM,     /* its name, a text */
    PC_OPERAND_CPU,
    /* The low 32 bits of the field, plus PC_SYSCALL_32_BIT if a 32-bit program made the call. */
    PC_OPERAND_SYSCALL
};

#define PC_SYSCALL_32_BIT (UINT64_C(1) << 32)

/*
 * Something to read from a hit. A number has 64 bits, with its sign extended if the field is
 * signed. A text ends before its first NUL, and an array is all of its bytes: neither is ever cut
 * short.
 */
struct pc_operand {
    enum pc_operand_source source;
    /* Where it lies. This may be part of a field of the format, such as one element of an array or
     * the int within a system call's argument. For every source, `kind` and `is_signed` are set. */
    struct pc_trace_field field;
    uint64_t number;  /* of a constant */
    const char *text; /* likewise */
};

/* It holds if (number & mask) == value, or with `unequal`, if not. */
struct pc_condition {
    struct pc_operand number;
    uint64_t mask, value;
    bool unequal;
};

/*
 * A span keeps a stack of open starts for each value of the match operands, and at most one claim.
 * A start holds its time, its keys and its owner.
 */
enum pc_action {
    /* Adds the hit, with `value` if the breakdown has one, for the running task and its CPU. */
    PC_ACTION_ADD,
    /* Pushes a start. If the span does not nest, it first drops the one that is there. Its owner is
     * the task of the claim, which it uses up, or with no claim, the running task. */
    PC_ACTION_START,
    PC_ACTION_START_IF_IDLE,   /* the same, but only if the stack is empty */
    PC_ACTION_START_UNCOUNTED, /* the same as START, but its end adds nothing */
    /* Pops the newest start, and adds the nanoseconds since then, for this hit's CPU and the span's
     * subject. With an empty stack it adds nothing, and counts as unstarted. */
    PC_ACTION_END,
    /* Pops the newest start, if any, and adds nothing. With claims, its owner has the claim again.
     */
    PC_ACTION_CANCEL,
    PC_ACTION_CLAIM /* the running task replaces any earlier claim */
};

struct pc_rule {
    enum pc_action action;
    struct pc_condition conditions[PC_MOST_CONDITIONS]; /* all must hold */
    size_t condition_count;
    struct pc_operand match[PC_MOST_MATCHES]; /* as many as the span has */
    /* As many as the breakdown has. In a span each comes from one end, and is NONE at the other. */
    struct pc_operand keys[PC_MOST_KEYS];
    struct pc_operand value; /* with ADD: the number that is summed, or goes into the histogram */
    /*
     * NONE, or at both ends of a function, the stack pointer as it was on entry. An end first drops
     * the newest starts while their frames are below its own, which were left by a longjmp or whose
     * returns were missed. It is unstarted unless the next has the same frame.
     */
    struct pc_operand frame;
    struct pc_operand subject_comm; /* with END and PC_SUBJECT_MATCHED: that thread's name */
};

/* One event that is listened to. A hit that passes its filter goes through its rules in order. Of
 * two taps on one tracepoint, the later one sees a hit first. */
struct pc_tap {
    const struct pcollect_event *event; /* as its plugin resolved it; NULL in a recording */
    const struct pc_trace_format *format;
    const char *filter; /* as the user wrote it, or NULL; the plugin's `attach` applies it */
    const struct pc_rule *rules;
    size_t rule_count;
};

/* Whose series a finished span goes into, and so whose `per` keys it gets. */
enum pc_span_subject {
    PC_SUBJECT_RUNNING, /* the task that is running at its end, as it is named then */
    PC_SUBJECT_OWNER,   /* the owner of its start, as it was named then */
    /* The thread whose id is the first match operand, and which runs next on that CPU. No hit tells
     * its cgroup before then, so that is the one in which it is next seen running. */
    PC_SUBJECT_MATCHED
};

struct pc_span {
    size_t match_count;
    /* The first match operand is the running thread. When a thread exits, or an exec gives it
     * another id, its starts are dropped. */
    bool within_thread;
    bool nests, has_claims;
    enum pc_span_subject subject;
    /* Its hits happen in other tasks, so its taps hear all tasks, and a span counts if its subject
     * is in the target. Otherwise the taps hear only the target's tasks. Either way they hear every
     * CPU, and a span counts if it ends on one that the group wants. */
    bool hears_everyone;
    /* Starts with no end and ends with no start are part of its nature, so nobody is told of them.
     */
    bool expects_strays;
};

/* How a key's value is shown. */
enum pc_key_style {
    PC_STYLE_PLAIN,
    PC_STYLE_HEX,     /* an address, or an array's bytes */
    PC_STYLE_IP,      /* an array of 4 or 16 bytes */
    PC_STYLE_SYSCALL, /* by name */
    PC_STYLE_DEVICE   /* the kernel's dev_t of a block device, by name */
};

struct pc_key_description {
    const char *name;
    enum pc_field_kind kind; /* the same in every tap */
    bool is_signed;
    enum pc_key_style style;
};

enum pc_measure { PC_MEASURE_HITS, PC_MEASURE_SUM, PC_MEASURE_HISTOGRAM };

/* One quantity. Nothing in it depends on the target, but for whether a span has claims. */
struct pc_breakdown {
    const char *name;
    enum pc_measure measure; /* a span's is a histogram, of unsigned values */
    bool is_signed;          /* its values are */
    struct pc_key_description keys[PC_MOST_KEYS];
    size_t key_count;
    const struct pc_tap *taps;
    size_t tap_count;
    const struct pc_span *span; /* NULL if all its rules are ADD */
};

#endif
