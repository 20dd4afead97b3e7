#include "lib/breakdown/operand.h"

#include <string.h>

bool pc_tap_reads(const struct pc_tap *tap, enum pc_operand_source source)
{
    bool reads = false;
    for (const struct pc_rule *rule = tap->rules; rule < tap->rules + tap->rule_count; rule++) {
        for (size_t i = 0; i < PC_MOST_KEYS; i++)
            reads |= rule->keys[i].source == source;
        for (size_t i = 0; i < PC_MOST_MATCHES; i++)
            reads |= rule->match[i].source == source;
        reads |= rule->value.source == source;
    }
    return reads;
}

static bool read_field(const struct pc_trace_field *field, const struct pc_hit *hit,
                       struct pc_key_value *value)
{
    struct pc_trace_value found;
    if (field->kind == PC_FIELD_NUMBER) {
        if (field->offset + field->size > hit->raw_size)
            return false;
        value->number = pc_trace_number(field, (const unsigned char *)hit->raw + field->offset);
        return true;
    }
    if (!pc_trace_field_value(field, hit->raw, hit->raw_size, &found))
        return false;
    value->bytes = found.data;
    value->size = found.size;
    return true;
}

bool pc_operand_read(const struct pc_operand *operand, const struct pc_hit *hit,
                     struct pc_key_value *value)
{
    *value = (struct pc_key_value){0};
    switch (operand->source) {
    case PC_OPERAND_FIELD:
        return read_field(&operand->field, hit, value);
    case PC_OPERAND_SYSCALL:
        if (!read_field(&operand->field, hit, value))
            return false;
        value->number = (uint32_t)value->number + (hit->is_32_bit ? PC_SYSCALL_32_BIT : 0);
        break;
    case PC_OPERAND_CONSTANT:
        *value = (struct pc_key_value){operand->number, operand->text,
                                       operand->text ? strlen(operand->text) : 0};
        break;
    case PC_OPERAND_THREAD:
        value->number = (uint64_t)hit->tid;
        break;
    case PC_OPERAND_PROCESS:
        value->number = (uint64_t)hit->pid;
        break;
    case PC_OPERAND_COMM:
        value->bytes = hit->comm;
        value->size = strnlen(hit->comm, PC_TASK_NAME_SIZE);
        break;
    case PC_OPERAND_CPU:
        value->number = (uint64_t)hit->actor.cpu;
        break;
    case PC_OPERAND_NONE:
        break;
    }
    return true;
}

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

bool pc_operand_pack(const struct pc_operand *operand, const struct pc_hit *hit,
                     struct pc_buffer *packed)
{
    static const char zeros[8];
    struct pc_key_value value;
    if (!pc_operand_read(operand, hit, &value))
        return false;
    uint64_t word = operand->field.kind == PC_FIELD_NUMBER ? value.number : value.size;
    pc_buffer_append(packed, &word, sizeof(word));
    if (value.size) {
        pc_buffer_append(packed, value.bytes, value.size);
        pc_buffer_append(packed, zeros, padded(value.size) - value.size);
    }
    return true;
}

const char *pc_value_unpack(const char *packed, enum pc_field_kind kind, struct pc_key_value *value)
{
    uint64_t word;
    memcpy(&word, packed, sizeof(word));
    packed += sizeof(word);
    if (kind == PC_FIELD_NUMBER)
        *value = (struct pc_key_value){.number = word};
    else
        *value = (struct pc_key_value){.bytes = packed, .size = (size_t)word};
    return packed + padded(value->size);
}
