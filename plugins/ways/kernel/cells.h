/* The tables of cells, and the code that adds to them. */
#ifndef PLUGINS_WAYS_KERNEL_CELLS_H
#define PLUGINS_WAYS_KERNEL_CELLS_H

#include "plugins/ways/kernel/program.h"

/* Lays out the key, and makes the tables and the ring. */
int pc_cells_make(struct pc_kernel_job *state);
/* The job's CPUs can change, as those of its packages come online. */
void pc_cells_note_wanted_cpus(struct pc_kernel_job *state);

/* These fill in parts of a key that lies at `offset` from `base`: those that the running task
 * gives, and those that the rule has operands for. */
void pc_emit_actor(struct pc_program *program, enum pc_register base, int offset, pc_label on_loss);
void pc_emit_keys(struct pc_program *program, const struct pc_rule *rule, enum pc_register base,
                  int offset, pc_label on_loss);

/* These complete the key at PC_AT_KEY: with the bucket of VALUE, or with a PC_BUCKET_ code. */
void pc_emit_place(struct pc_program *program);
void pc_emit_stray_place(struct pc_program *program, int bucket);

/* Adds one hit with VALUE to the cell of the key at PC_AT_KEY. */
void pc_emit_add(struct pc_program *program);

void pc_emit_unless_cpu_wanted(struct pc_program *program, pc_label unwanted);

#endif
