#include "lib/analysis/dwarf/entry.h"

#include <dwarf.h>
#include <stdlib.h>

enum { VARIABLE = -1, WIDEST_GAP_IN_CODES = 4096 };

struct specification {
    int64_t constant; /* of a DW_FORM_implicit_const */
    uint32_t form;
    int8_t size;
    uint8_t attribute;
};

struct abbreviation {
    uint32_t tag; /* 0 if no abbreviation has this code */
    uint32_t first, count;
    int32_t size; /* of all its values */
    bool has_children, has_code;
};

/* Units may share a table. It is read only as far as the codes that are asked for. */
struct pc_abbreviations {
    struct table_key {
        uint64_t offset;
        struct pc_dwarf_encoding encoding;
        uint32_t unused;
    } key;
    struct pc_debug_cursor rest;
    PC_VECTOR(struct abbreviation) by_code;
    PC_VECTOR(struct specification) specifications;
    struct pc_abbreviations *previous;
};

static enum pc_attribute attribute_of(uint64_t name)
{
    switch (name) {
    case DW_AT_low_pc:
        return PC_AT_LOW_PC;
    case DW_AT_high_pc:
        return PC_AT_HIGH_PC;
    case DW_AT_ranges:
        return PC_AT_RANGES;
    case DW_AT_name:
        return PC_AT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
        return PC_AT_LINKAGE_NAME;
    case DW_AT_abstract_origin:
    case DW_AT_specification:
        return PC_AT_ORIGIN;
    case DW_AT_call_file:
        return PC_AT_CALL_FILE;
    case DW_AT_call_line:
        return PC_AT_CALL_LINE;
    case DW_AT_stmt_list:
        return PC_AT_LINES;
    case DW_AT_comp_dir:
        return PC_AT_DIRECTORY;
    case DW_AT_str_offsets_base:
        return PC_AT_STRINGS_BASE;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base:
        return PC_AT_ADDRESSES_BASE;
    case DW_AT_rnglists_base:
    case DW_AT_GNU_ranges_base:
        return PC_AT_RANGES_BASE;
    case DW_AT_GNU_dwo_id:
        return PC_AT_SPLIT_ID;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name:
        return PC_AT_SPLIT_NAME;
    default:
        return PC_AT_OTHER;
    }
}

static int size_of(uint64_t form, struct pc_dwarf_encoding encoding)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sup8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return encoding.address_size;
    case DW_FORM_ref_addr:
        return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return encoding.offset_size;
    default:
        return VARIABLE;
    }
}

struct pc_dwarf_value pc_value_read(struct pc_debug_cursor *cursor,
                                    struct pc_dwarf_encoding encoding, uint64_t form)
{
    if (form == DW_FORM_indirect)
        form = pc_debug_uleb(cursor);
    struct pc_dwarf_value value = {form, cursor->at};
    switch (form) {
    case DW_FORM_string:
        pc_debug_string(cursor);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        pc_debug_skip(cursor, pc_debug_uleb(cursor));
        break;
    case DW_FORM_block1:
        pc_debug_skip(cursor, pc_debug_byte(cursor));
        break;
    case DW_FORM_block2:
    case DW_FORM_block4:
        pc_debug_skip(cursor, pc_debug_number(cursor, form == DW_FORM_block2 ? 2 : 4));
        break;
    case DW_FORM_sdata:
        value.number = pc_debug_leb(cursor, true);
        break;
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        value.number = pc_debug_uleb(cursor);
        break;
    default: {
        int size = size_of(form, encoding);
        if (size == VARIABLE)
            pc_debug_fail(cursor);
        else
            value.number = size ? pc_debug_number(cursor, (unsigned)size) : 0;
    }
    }
    return value;
}

static bool read_specifications(struct pc_abbreviations *table, struct abbreviation *abbreviation)
{
    for (;;) {
        enum pc_attribute attribute = attribute_of(pc_debug_uleb(&table->rest));
        uint32_t form = (uint32_t)pc_debug_uleb(&table->rest);
        if (!form)
            return true;
        struct specification added = {
            form == DW_FORM_implicit_const ? (int64_t)pc_debug_leb(&table->rest, true) : 0, form,
            (int8_t)size_of(form, table->key.encoding), attribute};
        if (PC_PUSH(&table->specifications, added) < 0)
            return false;
        abbreviation->count++;
        abbreviation->has_code |= attribute == PC_AT_LOW_PC || attribute == PC_AT_RANGES;
        bool fixed = added.size != VARIABLE && abbreviation->size != VARIABLE &&
                     abbreviation->size < INT16_MAX;
        abbreviation->size = fixed ? abbreviation->size + added.size : VARIABLE;
    }
}

static bool read_abbreviation(struct pc_dwarf_context *context, struct pc_abbreviations *table)
{
    uint64_t code = pc_debug_uleb(&table->rest);
    if (!code || code > table->by_code.count + WIDEST_GAP_IN_CODES) {
        pc_debug_fail(&table->rest);
        return false;
    }
    struct abbreviation added = {.tag = (uint32_t)pc_debug_uleb(&table->rest),
                                 .first = (uint32_t)table->specifications.count};
    added.has_children = pc_debug_byte(&table->rest);
    bool kept = read_specifications(table, &added);
    while (kept && table->by_code.count <= code)
        kept = PC_PUSH(&table->by_code, (struct abbreviation){0}) == 0;
    if (kept)
        table->by_code.items[code] = added;
    return pc_dwarf_allocated(context, kept);
}

static struct pc_abbreviations *table_of(const struct pc_unit *unit)
{
    struct pc_dwarf_file *file = unit->file;
    struct table_key key = {unit->abbreviations_offset, unit->encoding, 0};
    struct pc_abbreviations *table = pc_map_get(&file->abbreviations, &key, sizeof(key));
    if (table)
        return table;
    table = PC_NEW(&file->context->arena, struct pc_abbreviations, 1);
    if (!pc_dwarf_allocated(file->context, table))
        return NULL;
    table->key = key;
    table->rest = pc_debug_at(file, PC_DEBUG_ABBREV, key.offset);
    table->previous = file->last_abbreviations;
    file->last_abbreviations = table;
    pc_dwarf_allocated(file->context,
                       pc_map_put(&file->abbreviations, &table->key, sizeof(key), table) == 0);
    return table;
}

static inline bool has_code(const struct pc_abbreviations *table, uint64_t code)
{
    return table && code < table->by_code.count && table->by_code.items[code].tag;
}

/* NULL at the end of a list of children, and after a failure. Good until the next call. */
static inline const struct abbreviation *next_abbreviation(struct pc_unit *unit,
                                                           struct pc_debug_cursor *cursor)
{
    uint64_t code = pc_debug_uleb(cursor);
    while (code && !has_code(unit->abbreviations, code)) {
        if (unit->abbreviations ? !read_abbreviation(unit->file->context, unit->abbreviations)
                                : !(unit->abbreviations = table_of(unit))) {
            pc_debug_fail(cursor);
            return NULL;
        }
    }
    return code ? &unit->abbreviations->by_code.items[code] : NULL;
}

/* With no `entry`, the values are only passed over. */
static inline void read_values(const struct pc_unit *unit, const struct abbreviation *abbreviation,
                               struct pc_debug_cursor *cursor, struct pc_entry *entry)
{
    if (!entry && abbreviation->size != VARIABLE) {
        pc_debug_skip(cursor, (uint64_t)abbreviation->size);
        return;
    }
    for (uint32_t i = 0; i < abbreviation->count; i++) {
        const struct specification *next =
            &unit->abbreviations->specifications.items[abbreviation->first + i];
        bool wanted = entry && next->attribute;
        if (!wanted && next->size != VARIABLE) {
            pc_debug_skip(cursor, (uint64_t)next->size);
            continue;
        }
        struct pc_dwarf_value value = pc_value_read(cursor, unit->encoding, next->form);
        if (wanted) {
            value.number += (uint64_t)next->constant;
            entry->values[next->attribute] = value;
            entry->present |= 1u << next->attribute;
        }
    }
}

void pc_entry_read(struct pc_unit *unit, struct pc_debug_cursor *cursor, struct pc_entry *entry)
{
    entry->offset = cursor->at;
    const struct abbreviation *abbreviation = next_abbreviation(unit, cursor);
    entry->present = 0;
    entry->tag = abbreviation ? abbreviation->tag : 0;
    entry->has_children = abbreviation && abbreviation->has_children;
    if (abbreviation)
        read_values(unit, abbreviation, cursor, entry);
}

void pc_entry_walk_start(struct pc_entry_walk *walk, struct pc_unit *unit, uint64_t offset)
{
    walk->unit = unit;
    walk->cursor = pc_unit_entries(unit, offset);
    pc_entry_read(unit, &walk->cursor, &walk->entry);
    walk->open_lists = walk->entry.has_children;
}

bool pc_entry_walk_next(struct pc_entry_walk *walk, uint64_t tag)
{
    walk->shallowest = walk->open_lists;
    while (walk->open_lists && pc_debug_more(&walk->cursor)) {
        uint64_t offset = walk->cursor.at;
        const struct abbreviation *abbreviation = next_abbreviation(walk->unit, &walk->cursor);
        if (!abbreviation) {
            walk->open_lists--;
            if (walk->open_lists < walk->shallowest)
                walk->shallowest = walk->open_lists;
            continue;
        }
        walk->depth = walk->open_lists;
        walk->open_lists += abbreviation->has_children;
        if (abbreviation->tag == tag && abbreviation->has_code) {
            walk->entry.offset = offset;
            walk->entry.present = 0;
            read_values(walk->unit, abbreviation, &walk->cursor, &walk->entry);
            return !walk->cursor.failed;
        }
        read_values(walk->unit, abbreviation, &walk->cursor, NULL);
    }
    return false;
}

void pc_abbreviations_free(struct pc_dwarf_file *file)
{
    for (struct pc_abbreviations *table = file->last_abbreviations; table;
         table = table->previous) {
        free(table->by_code.items);
        free(table->specifications.items);
    }
    pc_map_free(&file->abbreviations);
}
