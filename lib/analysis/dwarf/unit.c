#include "lib/analysis/dwarf/unit.h"

#include "lib/analysis/dwarf/entry.h"
#include "lib/analysis/dwarf/values.h"

#include <dwarf.h>
#include <stdlib.h>

enum { TYPE_SIGNATURE = 8 };

static bool read_header(struct pc_unit *unit)
{
    struct pc_dwarf_encoding *encoding = &unit->encoding;
    struct pc_debug_cursor cursor = pc_debug_at(unit->file, PC_DEBUG_INFO, unit->offset);
    encoding->offset_size = pc_debug_enter(&cursor);
    encoding->version = (uint16_t)pc_debug_number(&cursor, 2);
    unit->type = encoding->version >= 5 ? pc_debug_byte(&cursor) : DW_UT_compile;
    if (encoding->version >= 5)
        encoding->address_size = pc_debug_byte(&cursor);
    unit->abbreviations_offset = pc_debug_number(&cursor, encoding->offset_size);
    if (encoding->version < 5)
        encoding->address_size = pc_debug_byte(&cursor);
    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->split_id = pc_debug_number(&cursor, 8);
    else if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        pc_debug_skip(&cursor, TYPE_SIGNATURE + encoding->offset_size);
    unit->root = cursor.at;
    unit->end = cursor.end;
    if (encoding->version < 2 || encoding->version > 5)
        pc_dwarf_problem(unit->file->context, "its debug info has the unknown version %u",
                         encoding->version);
    else if (encoding->address_size != 4 && encoding->address_size != 8)
        pc_dwarf_damaged(unit->file->context);
    else
        return !cursor.failed;
    return false;
}

struct pc_unit *pc_unit_at(struct pc_dwarf_file *file, uint64_t offset)
{
    struct pc_unit *unit = pc_map_get(&file->units, &offset, sizeof(offset));
    if (unit)
        return unit;
    struct pc_unit header = {.file = file, .offset = offset};
    if (!read_header(&header))
        return NULL;
    unit = pc_arena_copy(&file->context->arena, &header, sizeof(header));
    if (!pc_dwarf_allocated(file->context,
                            unit && PC_PUSH(&file->all_units, unit) == 0 &&
                                pc_map_put(&file->units, &unit->offset, sizeof(offset), unit) == 0))
        return NULL;
    return unit->skeleton = unit;
}

static uint64_t scanned(const struct pc_dwarf_file *file)
{
    return file->first_units.count ? file->first_units.items[file->first_units.count - 1]->end : 0;
}

static bool scan_next(struct pc_dwarf_file *file)
{
    struct pc_unit *unit =
        scanned(file) < file->sections[PC_DEBUG_INFO].size ? pc_unit_at(file, scanned(file)) : NULL;
    return unit && pc_dwarf_allocated(file->context, PC_PUSH(&file->first_units, unit) == 0);
}

struct pc_unit *pc_unit_numbered(struct pc_dwarf_file *file, size_t number)
{
    while (file->first_units.count <= number)
        if (!scan_next(file))
            return NULL;
    return file->first_units.items[number];
}

struct pc_unit *pc_unit_around(struct pc_dwarf_file *file, uint64_t offset)
{
    while (scanned(file) <= offset)
        if (!scan_next(file))
            return NULL;
    struct pc_unit **unit = file->first_units.items;
    for (size_t count = file->first_units.count; count > 1; count -= count / 2)
        unit += unit[count / 2]->offset <= offset ? count / 2 : 0;
    return *unit;
}

struct pc_debug_cursor pc_unit_entries(const struct pc_unit *unit, uint64_t offset)
{
    struct pc_debug_cursor cursor = {.section = &unit->file->sections[PC_DEBUG_INFO],
                                     .end = unit->end};
    pc_debug_skip(&cursor, offset);
    return cursor;
}

static void take_number(const struct pc_entry *root, enum pc_attribute attribute, uint64_t *number)
{
    if (pc_entry_has(root, attribute))
        *number = root->values[attribute].number;
}

void pc_unit_prepare(struct pc_unit *unit)
{
    if (unit->prepared)
        return;
    unit->prepared = true;
    struct pc_debug_cursor cursor = pc_unit_entries(unit, unit->root);
    struct pc_entry root;
    pc_entry_read(unit, &cursor, &root);
    take_number(&root, PC_AT_STRINGS_BASE, &unit->strings_base);
    take_number(&root, PC_AT_ADDRESSES_BASE, &unit->addresses_base);
    take_number(&root, PC_AT_RANGES_BASE, &unit->ranges_base);
    take_number(&root, PC_AT_SPLIT_ID, &unit->split_id);
    take_number(&root, PC_AT_LINES, &unit->lines_offset);
    unit->has_lines = pc_entry_has(&root, PC_AT_LINES);
    unit->directory = pc_entry_string(unit, &root, PC_AT_DIRECTORY);
    unit->split_name = pc_entry_string(unit, &root, PC_AT_SPLIT_NAME);
    if (pc_entry_has(&root, PC_AT_LOW_PC))
        unit->base_address = pc_value_address(unit, root.values[PC_AT_LOW_PC]);
}

void pc_units_free(struct pc_dwarf_file *file)
{
    for (size_t i = 0; i < file->all_units.count; i++)
        free(file->all_units.items[i]->functions.items);
    pc_abbreviations_free(file);
    free(file->all_units.items);
    free(file->first_units.items);
    pc_map_free(&file->units);
}
