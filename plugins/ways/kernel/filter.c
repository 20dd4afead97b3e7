#include "plugins/ways/kernel/filter.h"

#include "plugins/shared/filter.h"
#include "plugins/ways/kernel/glob.h"
#include "plugins/ways/kernel/operands.h"

#include <stdlib.h>

enum { LONGEST_GLOBBED_FIELD = 256 };

/* Where a test goes on. */
struct outcomes {
    pc_label passed, failed;
};

/* A text that the program can reach. It need not end in a NUL. */
struct text {
    enum pc_register base;
    int offset;
    size_t size;
};

static struct outcomes negated(struct outcomes outcomes)
{
    return (struct outcomes){outcomes.failed, outcomes.passed};
}

static void emit_equality(struct pc_code *code, struct text text, const char *value,
                          struct outcomes outcomes)
{
    size_t length = strlen(value);
    for (size_t i = 0; i <= length && i < text.size; i++) {
        pc_load_sized(code, 1, R0, text.base, text.offset + (int)i);
        pc_jump_if(code, R0, BPF_JNE, (unsigned char)value[i], outcomes.failed);
    }
    pc_jump(code, length > text.size ? outcomes.failed : outcomes.passed);
}

static void emit_glob(struct pc_program *program, struct text text, const char *pattern,
                      struct outcomes outcomes)
{
    struct pc_code *code = &program->code;
    struct pc_region region;
    if (program->failure || (program->failure = pc_make_region(
                                 &program->state->objects, sizeof(struct pc_glob), &region)) < 0)
        return;
    struct pc_glob *glob = region.memory;
    if (!pc_glob_compile(pattern, glob) || text.size > LONGEST_GLOBBED_FIELD) {
        PC_REFUSE_PROGRAM(program, "a pattern has over %d characters, or its field over %d",
                          PC_LONGEST_GLOB, LONGEST_GLOBBED_FIELD);
        return;
    }
    pc_label ended = pc_new_label(code);
    pc_set_address(code, R1, region.fd);
    pc_load(code, R2, R1, offsetof(struct pc_glob, stars));
    pc_set(code, R3, 1);
    for (size_t i = 0; i < text.size; i++) {
        pc_load_sized(code, 1, R0, text.base, text.offset + (int)i);
        pc_jump_if(code, R0, BPF_JEQ, 0, ended);
        pc_do(code, BPF_MUL, R0, PC_WORD);
        pc_do_with(code, BPF_ADD, R0, R1);
        pc_load(code, R0, R0, offsetof(struct pc_glob, takes));
        pc_do_with(code, BPF_AND, R0, R3);
        pc_do(code, BPF_LSH, R0, 1);
        pc_do_with(code, BPF_AND, R3, R2);
        pc_do_with(code, BPF_OR, R3, R0);
    }
    pc_place(code, ended);
    pc_jump_if(code, R3, BPF_JSET, glob->matched, outcomes.passed);
    pc_jump(code, outcomes.failed);
}

static void emit_text_test(struct pc_program *program, const struct pc_comparison *comparison,
                           const struct pc_trace_field *field, struct outcomes outcomes)
{
    struct text text = {STACK, PC_AT_SCRATCH, PC_TASK_NAME_SIZE};
    const char *value = comparison->value;
    if (!field)
        pc_emit_comm(program, text.base, text.offset);
    else if (field->kind != PC_FIELD_TEXT)
        PC_REFUSE_PROGRAM(program,
                          "'%s' points to a text, which only a GPL-licensed program can follow",
                          field->name);
    else if (pc_can_read(program, field))
        text = (struct text){HIT, (int)field->offset, field->size};

    bool is_pattern = pc_is_one_of(comparison->relation, "~");
    if (is_pattern ? *value == '!' : pc_is_one_of(comparison->relation, "!=")) {
        outcomes = negated(outcomes);
        value += is_pattern;
    }
    if (is_pattern && strpbrk(value, "*?[\\"))
        emit_glob(program, text, value, outcomes);
    else
        emit_equality(&program->code, text, value, outcomes);
}

static int test_of(const char *relation, bool is_signed)
{
    static const struct {
        char relation[3];
        unsigned char plain, with_sign;
    } tests[] = {{"==", BPF_JEQ, BPF_JEQ},  {"!=", BPF_JNE, BPF_JNE}, {"<", BPF_JLT, BPF_JSLT},
                 {"<=", BPF_JLE, BPF_JSLE}, {">", BPF_JGT, BPF_JSGT}, {">=", BPF_JGE, BPF_JSGE}};
    for (size_t i = 0; i < PC_COUNT(tests); i++)
        if (strcmp(relation, tests[i].relation) == 0)
            return is_signed ? tests[i].with_sign : tests[i].plain;
    return BPF_JSET;
}

/* The kernel casts the value to the field's type. */
static void emit_number_test(struct pc_program *program, const struct pc_comparison *comparison,
                             const struct pc_trace_field *field, struct outcomes outcomes)
{
    struct pc_code *code = &program->code;
    struct pc_trace_field number =
        field ? *field : (struct pc_trace_field){.size = sizeof(int), .is_signed = true};
    number.kind = PC_FIELD_NUMBER; /* a short array is compared as one number */
    if (!field) {
        pc_call(code, BPF_FUNC_get_smp_processor_id);
    } else if (strcmp(field->name, "common_pid") == 0) {
        pc_emit_ids(program);
        pc_narrow(code, R0, sizeof(uint32_t), false);
    } else {
        pc_emit_field(program, &number);
    }
    unsigned spare_bits = 8 * (PC_WORD - number.size) % 64;
    uint64_t value = strtoull(comparison->value, NULL, 0) << spare_bits;
    value = number.is_signed ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
    pc_jump_if(code, R0, test_of(comparison->relation, number.is_signed), value, outcomes.passed);
    pc_jump(code, outcomes.failed);
}

static void emit_comparison(struct pc_program *program, const struct pc_comparison *comparison,
                            struct outcomes outcomes)
{
    const struct pc_trace_field *field =
        pc_trace_format_find(program->tap->format, comparison->field);
    bool is_text = field ? field->kind == PC_FIELD_TEXT
                         : pc_is_one_of(comparison->field, "comm COMM common_comm");
    if (strcmp(comparison->suffix, ".function") == 0 ||
        (!comparison->quote && pc_after(comparison->value, "CPUS{")))
        PC_REFUSE_PROGRAM(program, "its filter names a function or a set of CPUs");
    else if (comparison->quote || is_text)
        emit_text_test(program, comparison, field, outcomes);
    else
        emit_number_test(program, comparison, field, outcomes);
}

/* The first step of the operand whose last step is `last`. */
static const struct pc_filter_step *first_of(const struct pc_filter_step *last)
{
    for (int missing = 1;; last--) {
        missing += last->kind == PC_FILTER_COMPARE ? -1 : last->kind != PC_FILTER_NOT;
        if (!missing)
            return last;
    }
}

static void emit_steps(struct pc_program *program, const struct pc_filter_step *last,
                       struct outcomes outcomes)
{
    if (last->kind == PC_FILTER_COMPARE) {
        emit_comparison(program, &last->comparison, outcomes);
    } else if (last->kind == PC_FILTER_NOT) {
        emit_steps(program, last - 1, negated(outcomes));
    } else {
        struct outcomes of_left = outcomes;
        pc_label right = pc_new_label(&program->code);
        *(last->kind == PC_FILTER_AND ? &of_left.passed : &of_left.failed) = right;
        emit_steps(program, first_of(last - 1) - 1, of_left);
        pc_place(&program->code, right);
        emit_steps(program, last - 1, outcomes);
    }
}

/* The tracepoint's plugin has checked the filter against the fields, and its wording for the kernel
 * is the event's data. Following that wording gives the hits that a perf event would get. A probe's
 * data is its own, but tests of its numbers are never reworded. */
void pc_emit_filter(struct pc_program *program)
{
    if (!program->tap->filter || program->failure)
        return;
    struct pc_arena arena = {0};
    struct pc_filter filter;
    const char *text =
        program->tap->event->probe ? program->tap->filter : program->tap->event->data;
    program->failure = pc_filter_parse(program->state->host, &arena, text, &filter);
    if (program->failure == 0) {
        struct outcomes outcomes = {pc_new_label(&program->code), program->done};
        emit_steps(program, &filter.steps[filter.count - 1], outcomes);
        pc_place(&program->code, outcomes.passed);
    }
    pc_arena_free(&arena);
}
