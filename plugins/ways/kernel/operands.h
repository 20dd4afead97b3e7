/* Code that reads what a hit has. */
#ifndef PLUGINS_WAYS_KERNEL_OPERANDS_H
#define PLUGINS_WAYS_KERNEL_OPERANDS_H

#include "plugins/ways/kernel/program.h"

/* False if the program cannot read that field of its tap, which it has then noted. */
bool pc_can_read(struct pc_program *program, const struct pc_trace_field *field);

/* These give a number in R0. `on_loss` is where to go if it cannot be had, which is a loss. */
void pc_emit_field(struct pc_program *program, const struct pc_trace_field *field);
void pc_emit_number(struct pc_program *program, const struct pc_operand *operand, pc_label on_loss);

/* Puts the running task's name there, padded with NULs. */
void pc_emit_comm(struct pc_program *program, enum pc_register base, int offset);
/* The same as a key has it, in which the idle tasks of all CPUs have one name. */
void pc_emit_task_name(struct pc_program *program, enum pc_register base, int offset);

/* The bytes that an operand needs. */
int pc_operand_size(const struct pc_operand *operand);

/* A place in memory that a program writes to. `base` outlasts calls. */
struct pc_room {
    enum pc_register base;
    int offset, size; /* whole words */
};

/* Fills the room with the operand and zeros. What follows a text's NUL is arbitrary, unless
 * `canonical`. */
void pc_emit_operand(struct pc_program *program, const struct pc_operand *operand,
                     struct pc_room room, bool canonical, pc_label on_loss);

void pc_emit_conditions(struct pc_program *program, const struct pc_rule *rule, pc_label otherwise);

#endif
