#include "lib/analysis/dwarf/frames.h"

#include "lib/analysis/dwarf/cursor.h"

#include <dwarf.h>

enum {
    LARGEST_COMMON = 1 << 10, /* compilers' are under 100 bytes */
    LARGEST_ENTRY = 1 << 20,
    LONGEST_AUGMENTATION = 8,
    MOST_REMEMBERED = 16,
    LOW_BITS = 0x3f, /* of an instruction that has its operand in them */
    FORM_BITS = 0x0f,
    BASE_BITS = 0x70,
    /* They say whether a return address is signed. The signature is masked off either way. */
    TOGGLE_SIGNING_WITH_PC = 0x2c,
    TOGGLE_SIGNING = 0x2d
};

/* What the entries of many functions have in common: a CIE. */
struct common {
    uint64_t offset;
    uint64_t code_factor, data_factor, return_register;
    uint8_t encoding; /* of addresses */
    bool augmented, signal;
    struct pc_debug_cursor instructions;
};

/* An FDE. */
struct function {
    uint64_t start, size;
    struct pc_debug_cursor instructions;
};

static struct pc_debug_cursor cursor_at(struct pc_frame_table *table, uint64_t offset)
{
    struct pc_debug_cursor cursor = {.section = &table->section, .end = table->section.size};
    pc_debug_skip(&cursor, offset);
    return cursor;
}

static uint64_t signed_number(struct pc_debug_cursor *cursor, unsigned size)
{
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (pc_debug_number(cursor, size) ^ sign) - sign;
}

static uint64_t read_encoded(const struct pc_frame_table *table, struct pc_debug_cursor *cursor,
                             unsigned encoding)
{
    uint64_t number = (encoding & BASE_BITS) == DW_EH_PE_pcrel ? table->address + cursor->at : 0;
    unsigned form = encoding & FORM_BITS & ~(unsigned)DW_EH_PE_signed;
    unsigned size = form == DW_EH_PE_absptr ? table->word : 1u << (form - 1);
    if (form > DW_EH_PE_udata8)
        pc_debug_fail(cursor);
    else if (form == DW_EH_PE_uleb128)
        number += pc_debug_leb(cursor, encoding & DW_EH_PE_signed);
    else
        number += encoding & DW_EH_PE_signed ? signed_number(cursor, size)
                                             : pc_debug_number(cursor, size);
    return table->word == 4 ? (uint32_t)number : number;
}

/* Ends the cursor with its entry. Returns the offset of the entry's CIE, or UINT64_MAX for a CIE.
 */
static uint64_t enter(const struct pc_frame_table *table, struct pc_debug_cursor *cursor)
{
    unsigned size = pc_debug_enter(cursor);
    uint64_t at = cursor->at, id = pc_debug_number(cursor, size);
    if (table->is_eh_frame)
        return id && id <= at ? at - id : UINT64_MAX;
    return size == 4 && id == UINT32_MAX ? UINT64_MAX : id;
}

/* Past a letter that is not known, the data is of no use. */
static void read_augmentation(const struct pc_frame_table *table, struct pc_debug_cursor *cursor,
                              const char *letters, struct common *common)
{
    uint64_t size = pc_debug_uleb(cursor);
    struct pc_debug_cursor data = *cursor;
    pc_debug_skip(cursor, size);
    for (; *letters && strchr("RPLSBG", *letters); letters++) {
        if (*letters == 'R')
            common->encoding = pc_debug_byte(&data);
        else if (*letters == 'P')
            read_encoded(table, &data, pc_debug_byte(&data));
        else if (*letters == 'L')
            pc_debug_byte(&data);
        common->signal |= *letters == 'S';
    }
}

static bool read_common(struct pc_frame_table *table, uint64_t offset, struct common *common)
{
    struct pc_debug_cursor cursor = cursor_at(table, offset);
    *common = (struct common){.offset = UINT64_MAX, .encoding = DW_EH_PE_absptr};
    if (enter(table, &cursor) != UINT64_MAX || cursor.end - cursor.at > LARGEST_COMMON)
        return false;
    unsigned version = pc_debug_byte(&cursor);
    const char *letters = pc_debug_string(&cursor);
    if (version >= 4)
        pc_debug_skip(&cursor, 2); /* the sizes of an address and a segment */
    common->code_factor = pc_debug_uleb(&cursor);
    common->data_factor = pc_debug_leb(&cursor, true);
    common->return_register = version == 1 ? pc_debug_byte(&cursor) : pc_debug_uleb(&cursor);
    common->augmented = *letters == 'z';
    common->signal = strcmp(letters, "S") == 0;
    if (strlen(letters) > LONGEST_AUGMENTATION ||
        (*letters && !common->augmented && !common->signal))
        return false;
    if (common->augmented)
        read_augmentation(table, &cursor, letters + 1, common);
    if (cursor.failed || (common->encoding & BASE_BITS) > DW_EH_PE_pcrel)
        return false;
    common->instructions = cursor;
    common->offset = offset;
    return true;
}

/* `common` may hold the CIE of an earlier call. The cursor is left at the next entry. */
static bool read_function(struct pc_frame_table *table, struct pc_debug_cursor *next,
                          struct common *common, struct function *function)
{
    struct pc_debug_cursor cursor = *next;
    uint64_t common_offset = enter(table, &cursor);
    next->at = cursor.failed ? next->end : cursor.end; /* also at the empty entry that ends them */
    if (cursor.failed || common_offset == UINT64_MAX || cursor.end - cursor.at > LARGEST_ENTRY ||
        (common_offset != common->offset && !read_common(table, common_offset, common)))
        return false;
    function->start = read_encoded(table, &cursor, common->encoding);
    function->size = read_encoded(table, &cursor, common->encoding & FORM_BITS);
    if (common->augmented)
        pc_debug_skip(&cursor, pc_debug_uleb(&cursor));
    function->instructions = cursor;
    return !cursor.failed;
}

/* Linkers leave the entries of discarded functions at the address 0. */
static bool index_functions(struct pc_frame_table *table, struct pc_elf *elf)
{
    struct pc_symbols *index = &table->functions;
    struct common common = {.offset = UINT64_MAX};
    struct function function;
    table->word = elf->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    for (struct pc_debug_cursor cursor = cursor_at(table, 0);
         pc_debug_more(&cursor) && cursor.at <= UINT32_MAX && !index->out_of_memory;) {
        uint32_t offset = (uint32_t)cursor.at;
        if (read_function(table, &cursor, &common, &function) && function.start && function.size &&
            function.size <= UINT32_MAX)
            index->out_of_memory =
                PC_PUSH(&index->list,
                        (struct pc_symbol){function.start, (uint32_t)function.size, offset}) < 0;
    }
    pc_symbols_order(index);
    return !index->out_of_memory && !table->context.out_of_memory && !elf->out_of_memory;
}

static void begin(struct pc_frame_table *table, const struct pc_elf *elf)
{
    table->context.problem = ""; /* nobody is told of damage here, so no text is kept */
    table->file = (struct pc_dwarf_file){.context = &table->context,
                                         .fd = elf->fd,
                                         .big_endian = elf->header.e_ident[EI_DATA] == ELFDATA2MSB};
    table->section.file = &table->file;
}

static void lend(struct pc_frame_table *table, const Elf_Data *data, uint64_t address)
{
    table->section.data = data ? data->d_buf : NULL;
    table->section.size = table->section.data ? data->d_size : 0;
    table->section.is_lent = true;
    table->address = address;
}

static bool find_segment(struct pc_elf *elf, unsigned type, uint64_t address, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf->elf, i, segment); i++)
        if (segment->p_type == type &&
            (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
            return true;
    return false;
}

/* Without section headers, the index in a segment says where .eh_frame starts, but not its size. */
static void lend_by_segments(struct pc_frame_table *table, struct pc_elf *elf)
{
    enum { ENCODING = 1, POINTER = 4, INDEX_HEADER = POINTER + 8 };
    GElf_Phdr segment;
    if (!find_segment(elf, PT_GNU_EH_FRAME, 0, &segment))
        return;
    lend(table, pc_elf_bytes(elf, segment.p_offset, INDEX_HEADER), segment.p_vaddr);
    if (!table->section.size)
        return;
    struct pc_debug_cursor cursor = cursor_at(table, POINTER);
    table->word = elf->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    uint64_t address = read_encoded(table, &cursor, table->section.data[ENCODING]);
    bool found = find_segment(elf, PT_LOAD, address, &segment);
    uint64_t skipped = address - segment.p_vaddr;
    lend(table,
         found ? pc_elf_bytes(elf, segment.p_offset + skipped, segment.p_filesz - skipped) : NULL,
         address);
}

bool pc_frame_table_read_eh(struct pc_frame_table *table, struct pc_elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = pc_elf_section(elf, ".eh_frame", &header);
    begin(table, elf);
    table->is_eh_frame = true;
    if (section)
        lend(table, pc_elf_data(elf, section), header.sh_addr);
    else
        lend_by_segments(table, elf);
    return index_functions(table, elf);
}

bool pc_frame_table_read_debug(struct pc_frame_table *table, struct pc_elf *elf)
{
    begin(table, elf);
    pc_debug_section_read(&table->section, elf, "debug_frame");
    table->file.fd = -1;
    return index_functions(table, elf);
}

void pc_frame_table_free(struct pc_frame_table *table)
{
    pc_debug_section_free(&table->section);
    pc_symbols_free(&table->functions);
    pc_arena_free(&table->context.arena);
}

size_t pc_frame_table_size(const struct pc_frame_table *table)
{
    return (size_t)table->section.size + table->functions.list.count * sizeof(struct pc_symbol);
}

/* The instructions of a function build a row for each of its addresses, one after another. */
struct machine {
    struct pc_frame_table *table;
    const struct common *common;
    struct pc_debug_cursor cursor;
    uint64_t address; /* from which the row holds */
    struct pc_frame_row *row, initial, remembered[MOST_REMEMBERED];
    size_t depth;
    struct pc_frame_place ignored;
};

static struct pc_frame_place *place_of(struct machine *machine, uint64_t number)
{
    return number < PC_UNWIND_REGISTERS ? &machine->row->registers[number] : &machine->ignored;
}

static uint64_t read_factored(struct machine *machine, bool is_signed)
{
    return pc_debug_leb(&machine->cursor, is_signed) * machine->common->data_factor;
}

static struct pc_frame_place read_expression(struct pc_debug_cursor *cursor, bool is_value)
{
    uint64_t size = pc_debug_uleb(cursor), start = cursor->at;
    pc_debug_skip(cursor, size);
    return (struct pc_frame_place){PC_PLACE_EXPRESSION, is_value, size, start};
}

/* The instructions whose first operand is the register that they are about. */
static struct pc_frame_place read_place(struct machine *machine, unsigned code, uint64_t number)
{
    struct pc_debug_cursor *cursor = &machine->cursor;
    switch (code) {
    case DW_CFA_restore_extended:
        return number < PC_UNWIND_REGISTERS ? machine->initial.registers[number] : machine->ignored;
    case DW_CFA_same_value:
        return (struct pc_frame_place){.kind = PC_PLACE_UNCHANGED};
    case DW_CFA_undefined:
        return (struct pc_frame_place){.kind = PC_PLACE_UNDEFINED};
    case DW_CFA_register:
        return (struct pc_frame_place){.kind = PC_PLACE_REGISTER, .number = pc_debug_uleb(cursor)};
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        return read_expression(cursor, code == DW_CFA_val_expression);
    case DW_CFA_GNU_negative_offset_extended:
        return (struct pc_frame_place){PC_PLACE_OFFSET, .offset = -read_factored(machine, false)};
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (struct pc_frame_place){
            PC_PLACE_OFFSET, .offset = read_factored(machine, code == DW_CFA_offset_extended_sf)};
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct pc_frame_place){
            PC_PLACE_OFFSET, true, .offset = read_factored(machine, code == DW_CFA_val_offset_sf)};
    default:
        pc_debug_fail(cursor);
        return machine->ignored;
    }
}

/* Returns false for an instruction of another kind. The standard leaves open what a change of only
 * the register or the offset does after an expression. Assembly, such as libgcrypt's, relies on
 * what libgcc does: the other half is as it was before the expression. */
static bool define_frame_address(struct machine *machine, unsigned code)
{
    struct pc_frame_row *row = machine->row;
    struct pc_frame_place *place = &row->by_register;
    struct pc_debug_cursor *cursor = &machine->cursor;
    bool has_register =
        code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register;
    if (has_register) {
        place->kind = PC_PLACE_REGISTER;
        place->number = pc_debug_uleb(cursor);
    }
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset)
        place->offset = pc_debug_uleb(cursor);
    else if (code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_offset_sf)
        place->offset = read_factored(machine, true);
    else if (code == DW_CFA_def_cfa_expression)
        row->frame_address = read_expression(cursor, true);
    else if (!has_register)
        return false;
    if (has_register || row->frame_address.kind != PC_PLACE_EXPRESSION)
        row->frame_address = *place;
    return true;
}

static void execute(struct machine *machine)
{
    struct pc_debug_cursor *cursor = &machine->cursor;
    unsigned code = pc_debug_byte(cursor), high = code & ~(unsigned)LOW_BITS;
    if (high == DW_CFA_advance_loc) {
        machine->address += (code & LOW_BITS) * machine->common->code_factor;
    } else if (high) {
        *place_of(machine, code & LOW_BITS) = read_place(
            machine, high == DW_CFA_offset ? DW_CFA_offset_extended : DW_CFA_restore_extended,
            code & LOW_BITS);
    } else if (code >= DW_CFA_advance_loc1 && code <= DW_CFA_advance_loc4) {
        machine->address += pc_debug_number(cursor, 1u << (code - DW_CFA_advance_loc1)) *
                            machine->common->code_factor;
    } else if (code == DW_CFA_set_loc) {
        machine->address = read_encoded(machine->table, cursor, machine->common->encoding);
    } else if (code == DW_CFA_remember_state && machine->depth < MOST_REMEMBERED) {
        machine->remembered[machine->depth++] = *machine->row;
    } else if (code == DW_CFA_restore_state && machine->depth) {
        *machine->row = machine->remembered[--machine->depth];
    } else if (code == DW_CFA_GNU_args_size) {
        pc_debug_uleb(cursor);
    } else if (code != DW_CFA_nop && code != TOGGLE_SIGNING && code != TOGGLE_SIGNING_WITH_PC &&
               !define_frame_address(machine, code)) {
        uint64_t number = pc_debug_uleb(cursor);
        *place_of(machine, number) = read_place(machine, code, number);
    }
}

static bool run(struct machine *machine, struct pc_debug_cursor instructions, uint64_t address)
{
    machine->cursor = instructions;
    while (pc_debug_more(&machine->cursor) && machine->address <= address)
        execute(machine);
    return !machine->cursor.failed;
}

bool pc_frame_table_find(struct pc_frame_table *table, uint64_t address, struct pc_frame_row *row)
{
    const struct pc_symbol *entry = pc_symbols_find(&table->functions, address);
    struct common common = {.offset = UINT64_MAX};
    struct function function;
    if (!entry)
        return false;
    struct pc_debug_cursor cursor = cursor_at(table, entry->name);
    if (!read_function(table, &cursor, &common, &function))
        return false;
    *row =
        (struct pc_frame_row){.return_register = common.return_register, .signal = common.signal};
    struct machine machine = {table, &common, .address = function.start, .row = row};
    if (!run(&machine, common.instructions, address))
        return false;
    machine.initial = *row;
    return run(&machine, function.instructions, address) &&
           row->frame_address.kind != PC_PLACE_UNCHANGED;
}

static struct pc_dwarf_operation read_operation(struct pc_debug_cursor *cursor)
{
    struct pc_dwarf_operation operation = {.atom = pc_debug_byte(cursor)};
    unsigned atom = operation.atom;
    if (atom >= DW_OP_const1u && atom <= DW_OP_const8s) {
        unsigned size = 1u << (atom - DW_OP_const1u) / 2;
        operation.number = (atom - DW_OP_const1u) % 2 ? signed_number(cursor, size)
                                                      : pc_debug_number(cursor, size);
    } else if (atom == DW_OP_consts || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)) {
        operation.number = pc_debug_leb(cursor, true);
    } else if (atom == DW_OP_constu || atom == DW_OP_plus_uconst || atom == DW_OP_regx ||
               atom == DW_OP_bregx) {
        operation.number = pc_debug_uleb(cursor);
    }
    if (atom == DW_OP_bregx)
        operation.number2 = pc_debug_leb(cursor, true);
    return operation;
}

size_t pc_frame_table_expression(struct pc_frame_table *table, const struct pc_frame_place *place,
                                 struct pc_dwarf_operation operations[PC_LONGEST_FRAME_EXPRESSION])
{
    struct pc_debug_cursor cursor = cursor_at(table, place->offset);
    size_t count = 0;
    if (place->number > cursor.end - cursor.at)
        return 0;
    cursor.end = cursor.at + place->number;
    while (pc_debug_more(&cursor) && count < PC_LONGEST_FRAME_EXPRESSION)
        operations[count++] = read_operation(&cursor);
    return pc_debug_more(&cursor) || cursor.failed ? 0 : count;
}
