/* Where instructions start, and where they lead, for x86 and arm64. */
#ifndef PLUGINS_PROBE_INSTRUCTIONS_H
#define PLUGINS_PROBE_INSTRUCTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum pc_flow {
    PC_FLOW_ON,   /* to the next instruction */
    PC_FLOW_ADDS, /* likewise, and it adds two registers, as is done before a switch's jump */
    PC_FLOW_STOP, /* a trap */
    PC_FLOW_RETURN,
    PC_FLOW_CALL,
    PC_FLOW_JUMP,
    PC_FLOW_BRANCH,  /* a jump with a condition */
    PC_FLOW_ANYWHERE /* a jump to an address that is computed */
};

struct pc_instruction {
    uint64_t address;
    uint64_t target; /* of a jump, branch or call; 0 if it is computed */
    unsigned length;
    enum pc_flow flow;
};

/* `machine` is an ELF header's. */
bool pc_can_decode(unsigned machine);

/* Fills in the rest from `address`. False if the bytes are no instruction that is known here. */
bool pc_decode(unsigned machine, const uint8_t *bytes, size_t size,
               struct pc_instruction *instruction);

#endif
