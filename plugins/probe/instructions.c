#include "plugins/probe/instructions.h"

#include <elf.h>
#include <string.h>

enum { LONGEST_X86 = 15 };

/*
 * What follows each x86 opcode, 16 opcodes to a line:
 *   .  nothing              m  a ModRM operand     1, 2, 3  that many bytes     z  2 or 4 bytes
 *   b  ModRM and a byte     Z  ModRM and z         v  2, 4 or 8 bytes           a  an address
 *   p  a prefix             f  a far address       t, T  b or Z for TEST, else m
 *   e  more opcode          x  invalid
 */
static const char one_byte_forms[] = "mmmm1z..mmmm1z.e"
                                     "mmmm1z..mmmm1z.."
                                     "mmmm1zp.mmmm1zp."
                                     "mmmm1zp.mmmm1zp."
                                     "................"
                                     "................"
                                     "..mmppppzZ1b...."
                                     "1111111111111111"
                                     "bZbbmmmmmmmmmmmm"
                                     "..........f....."
                                     "aaaa....1z......"
                                     "11111111vvvvvvvv"
                                     "bb2.mmbZ3.2..1.."
                                     "mmmm11x.mmmmmmmm"
                                     "11111111zzf1...."
                                     "p.pp..tT......mm";

/* After 0x0f. */
static const char two_byte_forms[] = "mmmmx.....x.xm.b"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmxxxxmmmmmmmm"
                                     "......x.exexxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "bbbbmmm.mmxxmmmm"
                                     "zzzzzzzzzzzzzzzz"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mbmmm...mbmmm"
                                     "mmmmmmmmmmbmmmmm"
                                     "mmbmbbbm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

struct x86 {
    uint8_t bytes[2 * LONGEST_X86 + 8]; /* zeros past the end, so that no read needs a check */
    unsigned at;
    bool long_mode, short_operand, short_address, wide;
    unsigned map; /* 0 for one-byte opcodes */
    uint8_t opcode, modrm;
};

static void take_prefixes(struct x86 *x86)
{
    for (; x86->at < LONGEST_X86; x86->at++) {
        uint8_t byte = x86->bytes[x86->at];
        bool rex = x86->long_mode && byte >> 4 == 4;
        if (!rex && one_byte_forms[byte] != 'p')
            return;
        x86->wide = rex && byte & 8;
        x86->short_operand |= byte == 0x66;
        x86->short_address |= byte == 0x67;
    }
}

/* VEX and EVEX. Outside long mode their first bytes are also instructions with a memory operand. */
static bool take_vector_prefix(struct x86 *x86)
{
    uint8_t first = x86->bytes[x86->at], second = x86->bytes[x86->at + 1];
    if ((first != 0xc4 && first != 0xc5 && first != 0x62) || (!x86->long_mode && second < 0xc0))
        return false;
    x86->map = first == 0xc5 ? 1 : second & (first == 0xc4 ? 0x1f : 7);
    x86->at += first == 0xc5 ? 2 : first == 0xc4 ? 3 : 4;
    return true;
}

/* Returns the opcode's form. */
static char take_opcode(struct x86 *x86)
{
    bool vector = take_vector_prefix(x86);
    if (!vector && x86->bytes[x86->at] == 0x0f) {
        uint8_t next = x86->bytes[++x86->at];
        x86->map = next == 0x38 ? 2 : next == 0x3a ? 3 : 1;
        x86->at += x86->map > 1;
    }
    x86->opcode = x86->bytes[x86->at++];
    char form = (x86->map ? two_byte_forms : one_byte_forms)[x86->opcode];
    /* AMD's XOP prefix and Intel's REX2 reuse these, and are not known here. */
    if (!x86->map && (vector || (x86->opcode == 0x8f && x86->bytes[x86->at] & 0x38) ||
                      (x86->opcode == 0xd5 && x86->long_mode)))
        return 'x';
    if (x86->map == 1 && vector && form != 'b' && x86->opcode != 0x77)
        return 'm';
    if (x86->map <= 1)
        return form;
    static const char by_map[] = "..mbxmm";
    if (x86->map >= strlen(by_map))
        return 'x';
    return by_map[x86->map];
}

static void take_operand(struct x86 *x86)
{
    x86->modrm = x86->bytes[x86->at++];
    unsigned mode = x86->modrm >> 6, base = x86->modrm & 7;
    if (mode == 3)
        return;
    if (!x86->long_mode && x86->short_address) {
        x86->at += mode == 0 && base == 6 ? 2 : mode;
        return;
    }
    if (base == 4)
        base = x86->bytes[x86->at++] & 7;
    x86->at += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
}

static unsigned immediate_size(const struct x86 *x86, char form)
{
    unsigned word = x86->short_operand && !x86->wide ? 2 : 4;
    bool is_test = (x86->modrm >> 3 & 7) < 2;
    switch (form) {
    case '1':
    case '2':
    case '3':
        return (unsigned)(form - '0');
    case 'b':
        return 1;
    case 't':
        return is_test;
    case 'T':
        return is_test ? word : 0;
    case 'z':
    case 'Z':
        return word;
    case 'f':
        return word + 2;
    case 'v':
        return x86->wide ? 8 : word;
    case 'a':
        return (x86->long_mode ? 8u : 4u) >> x86->short_address;
    default:
        return 0;
    }
}

static enum pc_flow x86_flow(const struct x86 *x86)
{
    uint8_t opcode = x86->opcode, operation = x86->modrm >> 3 & 7;
    if (x86->map)
        return x86->map != 1      ? PC_FLOW_ON
               : opcode >> 4 == 8 ? PC_FLOW_BRANCH
               : opcode == 0x0b   ? PC_FLOW_STOP
                                  : PC_FLOW_ON;
    if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
        return PC_FLOW_BRANCH;
    switch (opcode) {
    case 0x01:
    case 0x03:
        return x86->modrm >= 0xc0 ? PC_FLOW_ADDS : PC_FLOW_ON;
    case 0xc2:
    case 0xc3:
        return PC_FLOW_RETURN;
    case 0xcc:
    case 0xf4:
        return PC_FLOW_STOP;
    case 0xe8:
        return PC_FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return PC_FLOW_JUMP;
    case 0xca:
    case 0xcb:
    case 0xcf:
    case 0xea:
        return PC_FLOW_ANYWHERE;
    case 0xff:
        return operation >> 1 == 1   ? PC_FLOW_CALL
               : operation >> 1 == 2 ? PC_FLOW_ANYWHERE
                                     : PC_FLOW_ON;
    default:
        return PC_FLOW_ON;
    }
}

static int64_t sign_extended(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)(((value & (2 * sign - 1)) ^ sign) - sign);
}

static uint32_t little_endian(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static bool decode_x86(bool long_mode, const uint8_t *bytes, size_t size,
                       struct pc_instruction *instruction)
{
    struct x86 x86 = {.long_mode = long_mode};
    size = size < LONGEST_X86 ? size : LONGEST_X86;
    memcpy(x86.bytes, bytes, size);
    take_prefixes(&x86);
    char form = take_opcode(&x86);
    bool has_operand = strchr("mbZtT", form);
    if (has_operand)
        take_operand(&x86);
    unsigned immediate = immediate_size(&x86, form);
    instruction->length = x86.at + immediate;
    instruction->flow = x86_flow(&x86);
    if (!has_operand && immediate && instruction->flow >= PC_FLOW_CALL &&
        instruction->flow <= PC_FLOW_BRANCH)
        instruction->target =
            instruction->address + instruction->length +
            (uint64_t)sign_extended(little_endian(x86.bytes + x86.at), 8 * immediate);
    return !strchr("xpe", form) && instruction->length <= size;
}

static bool decode_arm64(const uint8_t *bytes, size_t size, struct pc_instruction *instruction)
{
    static const struct {
        uint32_t mask, value;
        enum pc_flow flow;
        unsigned shift, bits; /* of the distance to the target, in instructions */
    } kinds[] = {
        {0xfc000000, 0x14000000, PC_FLOW_JUMP, 0, 26},    /* b */
        {0xfc000000, 0x94000000, PC_FLOW_CALL, 0, 26},    /* bl */
        {0xff000000, 0x54000000, PC_FLOW_BRANCH, 5, 19},  /* b.cond */
        {0x7e000000, 0x34000000, PC_FLOW_BRANCH, 5, 19},  /* cbz, cbnz */
        {0x7e000000, 0x36000000, PC_FLOW_BRANCH, 5, 14},  /* tbz, tbnz */
        {0xfffffc1f, 0xd65f0000, PC_FLOW_RETURN, 0, 0},   /* ret */
        {0xfeff0000, 0xd63f0000, PC_FLOW_CALL, 0, 0},     /* blr */
        {0xfe000000, 0xd6000000, PC_FLOW_ANYWHERE, 0, 0}, /* br; retaa, which takes no probe */
        {0xffe0001f, 0xd4200000, PC_FLOW_STOP, 0, 0},     /* brk */
        {0xffff0000, 0x00000000, PC_FLOW_STOP, 0, 0},     /* udf */
        {0xff000000, 0x8b000000, PC_FLOW_ADDS, 0, 0},
    };
    if (size < 4)
        return false;
    uint32_t word = little_endian(bytes);
    instruction->length = 4;
    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++) {
        if ((word & kinds[i].mask) != kinds[i].value)
            continue;
        instruction->flow = kinds[i].flow;
        if (kinds[i].bits)
            instruction->target =
                instruction->address +
                4 * (uint64_t)sign_extended(word >> kinds[i].shift, kinds[i].bits);
        break;
    }
    return true;
}

bool pc_can_decode(unsigned machine)
{
    return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

bool pc_decode(unsigned machine, const uint8_t *bytes, size_t size,
               struct pc_instruction *instruction)
{
    *instruction = (struct pc_instruction){.address = instruction->address};
    if (machine == EM_AARCH64)
        return decode_arm64(bytes, size, instruction);
    return pc_can_decode(machine) && decode_x86(machine == EM_X86_64, bytes, size, instruction);
}
