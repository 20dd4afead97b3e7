/* An argument of a static probe, such as "-4@8(%rbp)", put into tracefs's words. */
#ifndef PLUGINS_PROBE_OPERANDS_H
#define PLUGINS_PROBE_OPERANDS_H

#include <stdbool.h>
#include <stdint.h>

struct pc_operand {
    const char *type; /* such as "s32" */
    bool constant;
    int64_t value;        /* of a constant */
    char fetch[48];       /* "" for a variable */
    char variable[128];   /* a symbol that the caller must look up, or "" */
    int64_t displacement; /* from that */
};

/* `machine` is an ELF header's. False if tracefs cannot fetch it. */
bool pc_operand_parse(unsigned machine, const char *text, struct pc_operand *operand);
/* What a field of that type, such as "s32", makes of the value. */
int64_t pc_operand_cast(const char *type, int64_t value);

#endif
