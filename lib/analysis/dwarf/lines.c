#include "lib/analysis/dwarf/lines.h"

#include "lib/analysis/dwarf/values.h"

#include <dwarf.h>
#include <stdlib.h>

struct file_entry {
    struct pc_dwarf_value name;
    uint64_t directory;
    const char *path; /* once it has been asked for */
};

struct file_entries {
    struct file_entry *items;
    size_t count, capacity;
};

struct row {
    uint64_t address;
    uint32_t file, line;
};

/* The rows of one stretch of code, in the order of their addresses. */
struct sequence {
    size_t first, count;
};

struct pc_line_table {
    struct file_entries directories, files;
    PC_VECTOR(struct row) rows;
    PC_VECTOR(struct sequence) sequences;
    struct pc_code_ranges ranges; /* the value is a sequence's index */
};

/* The table is a program for a small machine, whose special opcodes each add a row. */
struct program {
    struct pc_unit *unit;
    struct pc_line_table *table;
    struct pc_debug_cursor cursor;
    struct pc_dwarf_encoding encoding;
    uint8_t instruction_size, line_range, first_special;
    int8_t line_base;
    uint8_t operand_counts[UINT8_MAX];
    struct row row;
    size_t sequence_start;
};

static void add_file(struct program *program, struct file_entries *list, struct file_entry entry)
{
    if (!pc_dwarf_allocated(program->unit->file->context, PC_PUSH(list, entry) == 0))
        pc_debug_fail(&program->cursor);
}

/* Before version 5, entries count from 1, and directory 0 is that of the compilation. */
static void read_old_entries(struct program *program, struct file_entries *list, bool of_files)
{
    struct pc_debug_cursor *cursor = &program->cursor;
    add_file(program, list, (struct file_entry){0});
    for (uint64_t name = cursor->at; *pc_debug_string(cursor); name = cursor->at) {
        add_file(program, list,
                 (struct file_entry){
                     {DW_FORM_string, name}, of_files ? pc_debug_uleb(cursor) : 0, NULL});
        if (of_files) {
            pc_debug_uleb(cursor); /* time */
            pc_debug_uleb(cursor); /* size */
        }
    }
}

static void read_entries(struct program *program, struct file_entries *list)
{
    struct pc_debug_cursor *cursor = &program->cursor;
    struct {
        uint64_t content, form;
    } fields[UINT8_MAX];
    uint8_t field_count = pc_debug_byte(cursor);
    for (size_t i = 0; i < field_count; i++) {
        fields[i].content = pc_debug_uleb(cursor);
        fields[i].form = pc_debug_uleb(cursor);
    }
    for (uint64_t left = pc_debug_uleb(cursor); left && !cursor->failed; left--) {
        struct file_entry entry = {0};
        uint64_t start = cursor->at;
        for (size_t i = 0; i < field_count; i++) {
            struct pc_dwarf_value value = pc_value_read(cursor, program->encoding, fields[i].form);
            if (fields[i].content == DW_LNCT_path)
                entry.name = value;
            else if (fields[i].content == DW_LNCT_directory_index)
                entry.directory = value.number;
        }
        if (cursor->at == start)
            pc_debug_fail(cursor);
        add_file(program, list, entry);
    }
}

static void read_header(struct program *program)
{
    struct pc_debug_cursor *cursor = &program->cursor;
    program->encoding = program->unit->encoding;
    program->encoding.offset_size = pc_debug_enter(cursor);
    uint64_t version = program->encoding.version = (uint16_t)pc_debug_number(cursor, 2);
    pc_debug_skip(cursor, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    uint64_t length = pc_debug_number(cursor, program->encoding.offset_size), start = cursor->at;
    program->instruction_size = pc_debug_byte(cursor);
    pc_debug_skip(cursor, version >= 4 ? 2 : 1); /* operations in an instruction; is_stmt */
    program->line_base = (int8_t)pc_debug_byte(cursor);
    program->line_range = pc_debug_byte(cursor);
    program->first_special = pc_debug_byte(cursor);
    for (size_t opcode = 1; opcode < program->first_special; opcode++)
        program->operand_counts[opcode] = pc_debug_byte(cursor);
    if (version < 2 || version > 5 || !program->line_range) {
        pc_debug_fail(cursor);
    } else if (version == 5) {
        read_entries(program, &program->table->directories);
        read_entries(program, &program->table->files);
    } else {
        read_old_entries(program, &program->table->directories, false);
        read_old_entries(program, &program->table->files, true);
    }
    pc_debug_skip(cursor, start + length - cursor->at);
}

/* Of several rows for one address, the last is that of its instruction. */
static void add_row(struct program *program)
{
    struct pc_line_table *table = program->table;
    struct row *last = table->rows.count > program->sequence_start
                           ? &table->rows.items[table->rows.count - 1]
                           : NULL;
    if (last && last->address == program->row.address)
        *last = program->row;
    else if (!last || last->line != program->row.line || last->file != program->row.file)
        if (!pc_dwarf_allocated(program->unit->file->context,
                                PC_PUSH(&table->rows, program->row) == 0))
            pc_debug_fail(&program->cursor);
}

static void start_sequence(struct program *program)
{
    program->sequence_start = program->table->rows.count;
    program->row = (struct row){.file = 1, .line = 1};
}

static void end_sequence(struct program *program)
{
    struct pc_line_table *table = program->table;
    struct sequence sequence = {program->sequence_start,
                                table->rows.count - program->sequence_start};
    if (sequence.count &&
        pc_dwarf_allocated(program->unit->file->context, PC_PUSH(&table->sequences, sequence) == 0))
        pc_code_ranges_add(&table->ranges, program->unit->file,
                           table->rows.items[sequence.first].address, program->row.address,
                           table->sequences.count - 1);
    start_sequence(program);
}

static void run_extended(struct program *program)
{
    struct pc_debug_cursor *cursor = &program->cursor;
    uint64_t length = pc_debug_uleb(cursor), start = cursor->at;
    uint8_t opcode = length ? pc_debug_byte(cursor) : 0;
    if (opcode == DW_LNE_end_sequence)
        end_sequence(program);
    else if (opcode == DW_LNE_set_address && length > 1 && length <= 1 + sizeof(uint64_t))
        program->row.address = pc_debug_number(cursor, (unsigned)length - 1);
    pc_debug_skip(cursor, start + length - cursor->at);
}

static void advance(struct program *program, uint64_t instructions)
{
    program->row.address += instructions * program->instruction_size;
}

static void run_standard(struct program *program, uint8_t opcode)
{
    struct pc_debug_cursor *cursor = &program->cursor;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(program);
        break;
    case DW_LNS_advance_pc:
        advance(program, pc_debug_uleb(cursor));
        break;
    case DW_LNS_advance_line:
        program->row.line += (uint32_t)pc_debug_leb(cursor, true);
        break;
    case DW_LNS_set_file:
        program->row.file = (uint32_t)pc_debug_uleb(cursor);
        break;
    case DW_LNS_const_add_pc:
        advance(program, (unsigned)(UINT8_MAX - program->first_special) / program->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        program->row.address += pc_debug_number(cursor, 2);
        break;
    default:
        for (size_t i = 0; i < program->operand_counts[opcode]; i++)
            pc_debug_uleb(cursor);
    }
}

static void run(struct program *program)
{
    start_sequence(program);
    while (pc_debug_more(&program->cursor)) {
        uint8_t opcode = pc_debug_byte(&program->cursor);
        if (!opcode) {
            run_extended(program);
        } else if (opcode < program->first_special) {
            run_standard(program, opcode);
        } else {
            int special = opcode - program->first_special;
            advance(program, (uint64_t)(special / program->line_range));
            program->row.line += (uint32_t)(program->line_base + special % program->line_range);
            add_row(program);
        }
    }
}

static struct pc_line_table *table_of(struct pc_unit *unit)
{
    if (unit->lines || !unit->has_lines)
        return unit->lines;
    unit->lines = PC_NEW(&unit->file->context->arena, struct pc_line_table, 1);
    if (!pc_dwarf_allocated(unit->file->context, unit->lines))
        return NULL;
    struct program program = {.unit = unit,
                              .table = unit->lines,
                              .cursor = pc_debug_at(unit->file, PC_DEBUG_LINE, unit->lines_offset)};
    read_header(&program);
    run(&program);
    pc_code_ranges_sort(&unit->lines->ranges);
    return unit->lines;
}

bool pc_unit_find_line(struct pc_unit *unit, uint64_t address, uint64_t *file, uint32_t *line)
{
    const struct pc_line_table *table = table_of(unit);
    const struct pc_code_range *range =
        table ? pc_code_ranges_find(&table->ranges, address, PC_LEAST_VALUE) : NULL;
    if (!range)
        return false;
    const struct sequence *sequence = &table->sequences.items[range->value];
    const struct row *row = &table->rows.items[sequence->first];
    for (size_t count = sequence->count; count > 1; count -= count / 2)
        row += row[count / 2].address <= address ? count / 2 : 0;
    *file = row->file;
    *line = row->line;
    return true;
}

static const char *name_of(const struct pc_unit *unit, const struct file_entries *list,
                           uint64_t number)
{
    return number < list->count ? pc_value_string(unit, PC_DEBUG_LINE, list->items[number].name)
                                : NULL;
}

static const char *join(struct pc_dwarf_context *context, const char *directory, const char *name)
{
    if (!name || *name == '/' || !directory || !*directory)
        return name;
    const char *path = pc_arena_printf(&context->arena, "%s/%s", directory, name);
    pc_dwarf_allocated(context, path);
    return path;
}

const char *pc_unit_file(struct pc_unit *unit, uint64_t number)
{
    struct pc_line_table *table = table_of(unit);
    if (!table || number >= table->files.count)
        return NULL;
    struct file_entry *file = &table->files.items[number];
    if (!file->path) {
        struct pc_dwarf_context *context = unit->file->context;
        const char *directory = name_of(unit, &table->directories, file->directory);
        file->path = join(context, directory, name_of(unit, &table->files, number));
        if (file->directory || !directory)
            file->path = join(context, unit->directory, file->path);
    }
    return file->path;
}

void pc_line_table_free(struct pc_line_table *table)
{
    if (!table)
        return;
    free(table->directories.items);
    free(table->files.items);
    free(table->rows.items);
    free(table->sequences.items);
    free(table->ranges.items);
}
