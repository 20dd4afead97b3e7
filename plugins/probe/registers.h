/* Where a function finds its arguments and leaves its result, in tracefs's words. */
#ifndef PLUGINS_PROBE_REGISTERS_H
#define PLUGINS_PROBE_REGISTERS_H

#include "plugins/probe/sites.h"

enum pc_convention {
    PC_CONVENTION_C,
    PC_CONVENTION_GO,
    PC_CONVENTION_SYSTEM_CALL /* the kernel's entry points get only the user's saved registers */
};

/* Gives every site the fields of a function's entry, or of its return. `machine` is an ELF
 * header's. On one that is not known here, there are only those that the kernel finds itself. */
void pc_give_fields(struct pc_probe_sites *sites, unsigned machine, enum pc_convention convention,
                    bool on_return);
/* For sites at which the stack is as it was when the function was entered. */
void pc_give_frame(struct pc_probe_sites *sites, unsigned machine);

#endif
