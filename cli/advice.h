/* What to tell someone who types a word of perf's or bpftrace's that pcollect does not have. */
#ifndef CLI_ADVICE_H
#define CLI_ADVICE_H

#include <stdbool.h>

/* For a word after the subcommand, such as "-x", or with `subcommand` NULL for a subcommand. It is
 * what to use instead, or a plain no. NULL if there is nothing to say. */
const char *pc_advice(const char *subcommand, const char *word);

bool pc_is_bpftrace_program(const char *text);

#endif
