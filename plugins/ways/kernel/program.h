/* A program that is being generated, and what all of them do alike. Unless it says otherwise, code
 * that is emitted destroys R0 to R5. */
#ifndef PLUGINS_WAYS_KERNEL_PROGRAM_H
#define PLUGINS_WAYS_KERNEL_PROGRAM_H

#include "plugins/ways/kernel/state.h"

#include <errno.h>

#define HIT R6   /* what the kernel gives the program */
#define CPU R7   /* this CPU's struct pc_cpu, after pc_emit_find_cpu */
#define START R8 /* a span's struct pc_start */
#define VALUE R9 /* what pc_emit_add adds */

#define CONTROL(member) ((int)offsetof(struct pc_control, member))
#define OF_CPU(member) ((int)offsetof(struct pc_cpu, member))

/* What lies where on the stack. */
enum {
    PC_AT_IDS = -PC_WORD,
    PC_AT_CPU_NUMBER = PC_AT_IDS - PC_WORD,
    PC_AT_TIME = PC_AT_CPU_NUMBER - PC_WORD,
    PC_AT_LOCK = PC_AT_TIME - PC_WORD,
    PC_AT_RECORD = PC_AT_LOCK - PC_WORD,
    PC_AT_SCRATCH = PC_AT_RECORD - 2 * PC_WORD,
    PC_AT_MATCH = PC_AT_SCRATCH - PC_LARGEST_MATCH - PC_WORD,
    PC_AT_KEY = PC_AT_MATCH - PC_LARGEST_KEY /* with room for a struct pc_totals before it */
};

/* What HIT points to. */
enum pc_hit_form {
    PC_RECORD = BPF_PROG_TYPE_TRACEPOINT,  /* as the tracepoint's format describes it */
    PC_RAW = BPF_PROG_TYPE_RAW_TRACEPOINT, /* the tracepoint's arguments, a word each */
    PC_REGISTERS = BPF_PROG_TYPE_KPROBE
};

struct pc_program {
    struct pc_code code;
    struct pc_kernel_job *state;
    const struct pc_tap *tap; /* or NULL */
    enum pc_hit_form form;
    bool needs_record; /* it is raw, but has asked for a field that is no argument */
    bool remembers_ids;
    int failure; /* the first; what is emitted after that is of no use */
    pc_label done;
};

void pc_program_begin(struct pc_program *program, struct pc_kernel_job *state,
                      enum pc_hit_form form);
/* Ends it at `done`, and frees it. Returns the descriptor of the loaded program, or the failure. */
int pc_program_load(struct pc_program *program);
/* The same, and attaches it to a raw tracepoint. Returns 0 or the failure. */
int pc_program_attach(struct pc_program *program, const char *event);

#define PC_REFUSE_PROGRAM(program, ...)                                                            \
    ((program)->failure = (program)->failure ?: PC_REFUSE((program)->state, __VA_ARGS__))

void pc_emit_set_control(struct pc_program *program, enum pc_register target);
void pc_emit_leave_if_off(struct pc_program *program);
void pc_emit_count_loss(struct pc_program *program, enum pc_loss loss);
void pc_emit_find_cpu(struct pc_program *program);

/* R0 becomes the running task's ids in the first pid namespace: the process in the high half, and
 * the thread in the low. */
void pc_emit_ids(struct pc_program *program);
/* Makes later ones cheaper. Emit it where all code that follows passes through. */
void pc_emit_remember_ids(struct pc_program *program);
/* The same ids as pcollect's own namespace has them. A task that has none there is a loss. */
void pc_emit_local_ids(struct pc_program *program, pc_label on_loss);

/* Sends `size` bytes at R2 through the ring, and keeps that address at PC_AT_RECORD. Goes to `full`
 * if that is a loss. */
void pc_emit_send(struct pc_program *program, int size, pc_label full);

/* R0 becomes a hash of `bits` bits of the words at that place on the stack. */
void pc_emit_hash(struct pc_program *program, int at, int size, int bits);

#endif
