#include "lib/analysis/dwarf/values.h"

#include <dwarf.h>

static uint64_t table_item(struct pc_dwarf_file *file, enum pc_debug_section_id section,
                           uint64_t base, uint64_t index, unsigned size)
{
    struct pc_debug_cursor cursor = pc_debug_at(file, section, base + index * size);
    return pc_debug_number(&cursor, size);
}

static const char *string_at(struct pc_dwarf_file *file, enum pc_debug_section_id section,
                             uint64_t offset)
{
    if (!file)
        return NULL;
    struct pc_debug_cursor cursor = pc_debug_at(file, section, offset);
    const char *text = pc_debug_string(&cursor);
    return cursor.failed ? NULL : text;
}

const char *pc_value_string(const struct pc_unit *unit, enum pc_debug_section_id section,
                            struct pc_dwarf_value value)
{
    switch (value.form) {
    case DW_FORM_string:
        return string_at(unit->file, section, value.number);
    case DW_FORM_strp:
        return string_at(unit->file, PC_DEBUG_STR, value.number);
    case DW_FORM_line_strp:
        return string_at(unit->file, PC_DEBUG_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return string_at(unit->file->supplement, PC_DEBUG_STR, value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1 ... DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return string_at(unit->file, PC_DEBUG_STR,
                         table_item(unit->file, PC_DEBUG_STR_OFFSETS, unit->strings_base,
                                    value.number, unit->encoding.offset_size));
    default:
        return NULL;
    }
}

const char *pc_entry_string(const struct pc_unit *unit, const struct pc_entry *entry,
                            enum pc_attribute attribute)
{
    return pc_entry_has(entry, attribute)
               ? pc_value_string(unit, PC_DEBUG_INFO, entry->values[attribute])
               : NULL;
}

/* Only the linked program has addresses, so a split unit's are with its skeleton. */
static uint64_t indexed_address(const struct pc_unit *unit, uint64_t index)
{
    return table_item(unit->skeleton->file, PC_DEBUG_ADDR, unit->skeleton->addresses_base, index,
                      unit->encoding.address_size);
}

static bool is_address_index(uint64_t form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

uint64_t pc_value_address(const struct pc_unit *unit, struct pc_dwarf_value value)
{
    return is_address_index(value.form) ? indexed_address(unit, value.number) : value.number;
}

struct pc_unit *pc_value_follow(struct pc_unit *unit, struct pc_dwarf_value value, uint64_t *offset)
{
    *offset = value.number;
    switch (value.form) {
    case DW_FORM_ref1 ... DW_FORM_ref_udata:
        *offset += unit->offset;
        return unit;
    case DW_FORM_ref_addr:
        return *offset >= unit->root && *offset < unit->end ? unit
                                                            : pc_unit_around(unit->file, *offset);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return unit->file->supplement ? pc_unit_around(unit->file->supplement, *offset) : NULL;
    default:
        return NULL;
    }
}

/* Before version 5: pairs of offsets from a base address. */
static void add_pairs(const struct pc_unit *unit, uint64_t offset, uint64_t number,
                      struct pc_code_ranges *ranges)
{
    const struct pc_unit *skeleton = unit->skeleton;
    unsigned size = unit->encoding.address_size;
    uint64_t base = skeleton->base_address, sets_base = UINT64_MAX >> (64 - 8 * size);
    struct pc_debug_cursor cursor = pc_debug_at(
        skeleton->file, PC_DEBUG_RANGES, offset + (unit == skeleton ? 0 : skeleton->ranges_base));
    for (;;) {
        uint64_t start = pc_debug_number(&cursor, size), end = pc_debug_number(&cursor, size);
        if (!start && !end)
            return;
        if (start == sets_base)
            base = end;
        else if (!base || base >= skeleton->file->first_code)
            pc_code_ranges_add(ranges, skeleton->file, base + start, base + end, number);
    }
}

static void add_list(const struct pc_unit *unit, uint64_t offset, uint64_t number,
                     struct pc_code_ranges *ranges)
{
    const struct pc_dwarf_file *program = unit->skeleton->file;
    unsigned size = unit->encoding.address_size;
    uint64_t base = unit->skeleton->base_address;
    bool discarded = false;
    struct pc_debug_cursor cursor = pc_debug_at(unit->file, PC_DEBUG_RNGLISTS, offset);
    for (uint8_t kind; (kind = pc_debug_byte(&cursor)) != DW_RLE_end_of_list;) {
        if (kind > DW_RLE_start_length) {
            pc_debug_fail(&cursor);
            return;
        }
        uint64_t start = kind == DW_RLE_offset_pair  ? base + pc_debug_uleb(&cursor)
                         : kind < DW_RLE_offset_pair ? indexed_address(unit, pc_debug_uleb(&cursor))
                                                     : pc_debug_number(&cursor, size);
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            base = start;
            discarded = base < program->first_code || base == UINT64_MAX;
            continue;
        }
        uint64_t end = kind == DW_RLE_offset_pair   ? base + pc_debug_uleb(&cursor)
                       : kind == DW_RLE_startx_endx ? indexed_address(unit, pc_debug_uleb(&cursor))
                       : kind == DW_RLE_start_end   ? pc_debug_number(&cursor, size)
                                                    : start + pc_debug_uleb(&cursor);
        if (kind != DW_RLE_offset_pair || !discarded)
            pc_code_ranges_add(ranges, program, start, end, number);
    }
}

void pc_entry_add_ranges(const struct pc_unit *unit, const struct pc_entry *entry, uint64_t number,
                         struct pc_code_ranges *ranges)
{
    if (pc_entry_has(entry, PC_AT_RANGES)) {
        struct pc_dwarf_value list = entry->values[PC_AT_RANGES];
        if (list.form == DW_FORM_rnglistx)
            list.number =
                unit->ranges_base + table_item(unit->file, PC_DEBUG_RNGLISTS, unit->ranges_base,
                                               list.number, unit->encoding.offset_size);
        (unit->encoding.version < 5 ? add_pairs : add_list)(unit, list.number, number, ranges);
    } else if (pc_entry_has(entry, PC_AT_LOW_PC) && pc_entry_has(entry, PC_AT_HIGH_PC)) {
        struct pc_dwarf_value high = entry->values[PC_AT_HIGH_PC];
        uint64_t start = pc_value_address(unit, entry->values[PC_AT_LOW_PC]);
        bool is_length = high.form != DW_FORM_addr && !is_address_index(high.form);
        pc_code_ranges_add(ranges, unit->skeleton->file, start,
                           is_length ? start + high.number : pc_value_address(unit, high), number);
    }
}
