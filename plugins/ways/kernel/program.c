#include "plugins/ways/kernel/program.h"

/* 2^64 over the golden ratio, which spreads neighbouring numbers most evenly. */
#define MIXER UINT64_C(0x9e3779b97f4a7c15)

enum { WAKE_AT_PART = 8 }; /* of the ring's size */

void pc_program_begin(struct pc_program *program, struct pc_kernel_job *state,
                      enum pc_hit_form form)
{
    *program = (struct pc_program){.state = state, .form = form};
    program->done = pc_new_label(&program->code);
    pc_do_with(&program->code, BPF_MOV, HIT, R1);
}

/* With any result but 1, the other perf events on the tracepoint would lose the hit. */
int pc_program_load(struct pc_program *program)
{
    pc_place(&program->code, program->done);
    pc_set(&program->code, R0, 1);
    pc_return(&program->code);
    int result = program->failure
                     ?: pc_load_program(&program->state->objects, &program->code,
                                        (enum bpf_prog_type)program->form);
    pc_code_free(&program->code);
    return result;
}

int pc_program_attach(struct pc_program *program, const char *event)
{
    int fd = pc_program_load(program);
    return fd < 0 ? fd : pc_attach_raw(&program->state->objects, fd, event);
}

void pc_emit_set_control(struct pc_program *program, enum pc_register target)
{
    pc_set_address(&program->code, target, program->state->control_region.fd);
}

void pc_emit_leave_if_off(struct pc_program *program)
{
    pc_emit_set_control(program, R1);
    pc_load(&program->code, R0, R1, CONTROL(on));
    pc_jump_if(&program->code, R0, BPF_JEQ, 0, program->done);
}

void pc_emit_count_loss(struct pc_program *program, enum pc_loss loss)
{
    pc_emit_set_control(program, R1);
    pc_set(&program->code, R0, 1);
    pc_atomic(&program->code, BPF_ADD, R1, CONTROL(losses) + (int)loss * PC_WORD, R0);
}

void pc_emit_find_cpu(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    const struct pc_tables *tables = &program->state->tables;
    pc_call(code, BPF_FUNC_get_smp_processor_id);
    pc_jump_if(code, R0, BPF_JGE, (uint64_t)tables->cpu_count,
               program->done); /* for the verifier */
    pc_store(code, STACK, PC_AT_CPU_NUMBER, R0);
    pc_do(code, BPF_MUL, R0, (int32_t)tables->cpu_size);
    pc_set_address(code, CPU, tables->region.fd);
    pc_do_with(code, BPF_ADD, CPU, R0);
}

void pc_emit_ids(struct pc_program *program)
{
    if (program->remembers_ids)
        pc_load(&program->code, R0, STACK, PC_AT_IDS);
    else
        pc_call(&program->code, BPF_FUNC_get_current_pid_tgid);
}

void pc_emit_remember_ids(struct pc_program *program)
{
    pc_emit_ids(program);
    pc_store(&program->code, STACK, PC_AT_IDS, R0);
    program->remembers_ids = true;
}

void pc_emit_local_ids(struct pc_program *program, pc_label on_loss)
{
    struct pc_code *code = &program->code;
    const struct pc_kernel_job *state = program->state;
    if (!state->namespace_inode) {
        pc_emit_ids(program);
        return;
    }
    pc_label known = pc_new_label(code);
    pc_set(code, R1, state->namespace_device);
    pc_set(code, R2, state->namespace_inode);
    pc_set_sum(code, R3, STACK, PC_AT_SCRATCH);
    pc_set(code, R4, sizeof(struct bpf_pidns_info));
    pc_call(code, BPF_FUNC_get_ns_current_pid_tgid);
    pc_jump_if(code, R0, BPF_JEQ, 0, known);
    pc_emit_count_loss(program, PC_LOSS_NESTED_NAMESPACE);
    pc_jump(code, on_loss);
    pc_place(code, known);
    pc_load_sized(code, 4, R0, STACK, PC_AT_SCRATCH + (int)offsetof(struct bpf_pidns_info, tgid));
    pc_load_sized(code, 4, R1, STACK, PC_AT_SCRATCH + (int)offsetof(struct bpf_pidns_info, pid));
    pc_do(code, BPF_LSH, R0, 32);
    pc_do_with(code, BPF_OR, R0, R1);
}

/* Waking the reader costs an interrupt, so it is done once, when the ring has filled somewhat. */
static void emit_wake_flags(struct pc_program *program)
{
    struct pc_code *code = &program->code;
    const struct pc_bpf_ring *ring = &program->state->ring;
    pc_label chosen = pc_new_label(code);
    pc_set_map(code, R1, ring->map);
    pc_set(code, R2, BPF_RB_AVAIL_DATA);
    pc_call(code, BPF_FUNC_ringbuf_query);
    pc_set(code, R4, BPF_RB_NO_WAKEUP);
    pc_jump_if(code, R0, BPF_JLT, ring->size / WAKE_AT_PART, chosen);
    pc_emit_set_control(program, R1);
    pc_load(code, R0, R1, CONTROL(reader_woken));
    pc_jump_if(code, R0, BPF_JNE, 0, chosen);
    pc_store_number(code, R1, CONTROL(reader_woken), 1);
    pc_set(code, R4, BPF_RB_FORCE_WAKEUP);
    pc_place(code, chosen);
}

void pc_emit_send(struct pc_program *program, int size, pc_label full)
{
    struct pc_code *code = &program->code;
    pc_label sent = pc_new_label(code);
    pc_store(code, STACK, PC_AT_RECORD, R2);
    emit_wake_flags(program);
    pc_set_map(code, R1, program->state->ring.map);
    pc_load(code, R2, STACK, PC_AT_RECORD);
    pc_set(code, R3, (uint64_t)size);
    pc_call(code, BPF_FUNC_ringbuf_output);
    pc_jump_if(code, R0, BPF_JEQ, 0, sent);
    pc_emit_count_loss(program, PC_LOSS_RING_FULL);
    pc_store_number(code, R1, CONTROL(reader_woken), 0); /* this record may have been the call */
    pc_jump(code, full);
    pc_place(code, sent);
}

/* The words are multiplied side by side, each by its own odd number. */
void pc_emit_hash(struct pc_program *program, int at, int size, int bits)
{
    struct pc_code *code = &program->code;
    uint64_t factor = MIXER;
    pc_set(code, R0, 0);
    for (int done = 0; done < size; done += PC_WORD, factor *= MIXER) {
        pc_load(code, R1, STACK, at + done);
        pc_set(code, R2, factor);
        pc_do_with(code, BPF_MUL, R1, R2);
        pc_do_with(code, BPF_ADD, R0, R1);
    }
    pc_do(code, BPF_RSH, R0, 64 - bits);
}
