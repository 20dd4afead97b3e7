/* Command lines: parsed against tables of flags, which also give the help. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "lib/base/vector.h"

#include <pcollect/pcollect.h>

/* The families of shared flags, as bits. The table is in cli/flags.c. */
enum pc_flag_family {
    PC_FLAGS_CONFIG = 1 << 0,   /* -c, --plugin, --set, --print-config */
    PC_FLAGS_EVENTS = 1 << 1,   /* -e, --filter, targets, -I, -m, --duration */
    PC_FLAGS_COUNTING = 1 << 2, /* --per and its short forms */
    PC_FLAGS_SAMPLING = 1 << 3, /* -F, --period, -g */
    PC_FLAGS_OUTPUT = 1 << 4    /* -o, --format, --append, --compress */
};

/* A table ends with a NULL name. A subcommand's own flags set only the first four fields. */
struct pc_flag {
    const char *name;
    char letter;          /* or 0 */
    const char *argument; /* what the help calls its value; NULL for a switch */
    const char *help;
    unsigned family;
    int effect;
    const char *key, *value;
};

struct pc_subcommand {
    const char *name;  /* also names the group that flags fill */
    const char *usage; /* what follows "pcollect " */
    const char *summary;
    unsigned families;           /* the shared flags that it takes */
    const struct pc_flag *flags; /* its own, or NULL; they hide shared flags of the same name */
    bool takes_command;          /* flags end at the first operand */
    size_t most_operands;        /* if it takes no command */
    bool samples, counts;        /* it has such a group even without -e */
};

struct pc_given_flag {
    const struct pc_flag *flag;
    const char *value; /* "" for a switch */
    char spelling[32]; /* such as "-e" or "--event" */
};

struct pc_arguments {
    const struct pc_subcommand *subcommand;
    PC_VECTOR(struct pc_given_flag) given; /* in order */
    char **operands;                       /* ends with NULL */
    char **invocation;                     /* all of argv */
};

/* Parses argv from index `first` on. Call pc_arguments_free even after a failure. Every subcommand
 * takes --help: if pc_argument gives "help", call pc_print_help. */
int pc_arguments_parse(struct pc_arguments *arguments, const struct pc_subcommand *subcommand,
                       int argc, char **argv, int first, struct pcollect_error *error);
void pc_arguments_free(struct pc_arguments *arguments);

/* The last value of the flag with this long name: "" for a switch, NULL if it was not given. */
const char *pc_argument(const struct pc_arguments *arguments, const char *name);

/* To standard output. */
void pc_print_help(const struct pc_subcommand *subcommand);

#endif
