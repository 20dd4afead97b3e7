#include "plugins/probe/operands.h"

#include "lib/base/ascii.h"
#include "lib/base/vector.h"
#include "plugins/shared/source.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { REGISTER_SIZE = 8 };

/* Each of these takes what it recognizes from the front of *text. */
static bool take(const char **text, const char *expected)
{
    const char *rest = pc_after(*text, expected);
    *text = rest ?: *text;
    return rest;
}

static bool take_number(const char **text, int64_t *number)
{
    const char *digits = *text + (**text == '-' || **text == '+');
    char *end;
    if (*digits < '0' || *digits > '9')
        return false;
    *number = (int64_t)strtoull(*text, &end, 0);
    *text = end;
    return true;
}

/* tracefs has one name for a register, whichever part of it is meant. The type cuts it down. */
static bool take_x86_register(const char **text, char name[REGISTER_SIZE])
{
    static const char spellings[][16] = {"ax eax rax al",  "bx ebx rbx bl",  "cx ecx rcx cl",
                                         "dx edx rdx dl",  "si esi rsi sil", "di edi rdi dil",
                                         "bp ebp rbp bpl", "sp esp rsp spl"};
    if (!take(text, "%"))
        return false;
    const char *word = *text;
    size_t length = pc_word_length(word, "");
    *text += length;
    for (size_t i = 0; i < PC_COUNT(spellings); i++)
        if (pc_is_among(word, length, spellings[i], ' '))
            return snprintf(name, REGISTER_SIZE, "%%%.2s", spellings[i]);
    long number = *word == 'r' ? strtol(word + 1, NULL, 10) : 0;
    return number >= 8 && number <= 15 && snprintf(name, REGISTER_SIZE, "%%r%d", (int)number);
}

static bool take_arm64_register(const char **text, char name[REGISTER_SIZE])
{
    int64_t number;
    if (take(text, "sp"))
        return snprintf(name, REGISTER_SIZE, "%%sp");
    return (take(text, "x") || take(text, "w")) && take_number(text, &number) && number >= 0 &&
           number <= 30 && snprintf(name, REGISTER_SIZE, "%%x%d", (int)number);
}

int64_t pc_operand_cast(const char *type, int64_t value)
{
    long spare_bits = 64 - strtol(type + 1, NULL, 10);
    uint64_t high = (uint64_t)value << spare_bits;
    return *type == 's' ? (int64_t)high >> spare_bits : (int64_t)(high >> spare_bits);
}

/* Compilers write every constant as signed, so an unsigned char of 200 is "1@$-56". */
static bool is_constant(struct pc_operand *operand, int64_t value)
{
    operand->value = pc_operand_cast(operand->type, value);
    snprintf(operand->fetch, sizeof(operand->fetch), "\\%" PRIu64, (uint64_t)operand->value);
    return operand->constant = true;
}

static bool is_in_memory(struct pc_operand *operand, const char *base)
{
    return snprintf(operand->fetch, sizeof(operand->fetch), "%+" PRId64 "(%s)",
                    operand->displacement, base);
}

/* $5, %eax, -8(%rbp), name(%rip), 8+name(%rip) or name+8(%rip). */
static bool parse_x86(const char *text, struct pc_operand *operand)
{
    char base[REGISTER_SIZE];
    int64_t number = 0;
    if (take(&text, "$"))
        return take_number(&text, &number) && !*text && is_constant(operand, number);
    if (*text == '%')
        return take_x86_register(&text, operand->fetch) && !*text;
    if (take_number(&text, &operand->displacement))
        take(&text, "+");
    if (take(&text, "("))
        return take_x86_register(&text, base) && strcmp(text, ")") == 0 &&
               is_in_memory(operand, base);
    size_t length = pc_word_length(text, ".");
    if (!length || length >= sizeof(operand->variable))
        return false;
    memcpy(operand->variable, text, length);
    text += length;
    take_number(&text, &number);
    operand->displacement = (int64_t)((uint64_t)operand->displacement + (uint64_t)number);
    return !*text || strcmp(text, "(%rip)") == 0;
}

/* 5, x0, [sp] or [sp, 12]. */
static bool parse_arm64(const char *text, struct pc_operand *operand)
{
    char base[REGISTER_SIZE];
    int64_t number;
    take(&text, "#");
    if (take_number(&text, &number))
        return !*text && is_constant(operand, number);
    if (strcmp(text, "xzr") == 0 || strcmp(text, "wzr") == 0)
        return is_constant(operand, 0);
    if (!take(&text, "["))
        return take_arm64_register(&text, operand->fetch) && !*text;
    if (!take_arm64_register(&text, base))
        return false;
    if (take(&text, ",")) {
        text += strspn(text, " #");
        if (!take_number(&text, &operand->displacement))
            return false;
    }
    return strcmp(text, "]") == 0 && is_in_memory(operand, base);
}

bool pc_operand_parse(unsigned machine, const char *text, struct pc_operand *operand)
{
    static const struct {
        char size[4], type[4];
    } types[] = {{"1@", "u8"},  {"2@", "u16"},  {"4@", "u32"},  {"8@", "u64"},
                 {"-1@", "s8"}, {"-2@", "s16"}, {"-4@", "s32"}, {"-8@", "s64"}};
    *operand = (struct pc_operand){0};
    for (size_t i = 0; !operand->type && i < PC_COUNT(types); i++)
        if (take(&text, types[i].size))
            operand->type = types[i].type;
    if (!operand->type)
        return false;
    /* Such a number is in two registers, and the note names only one. */
    if (machine == EM_386 && *text == '%' && strcmp(operand->type + 1, "64") == 0)
        return false;
    if (machine == EM_AARCH64)
        return parse_arm64(text, operand);
    return (machine == EM_X86_64 || machine == EM_386) && parse_x86(text, operand);
}
